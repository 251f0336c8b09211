#include "cli/catalogue.h"
#include "engine/registry/registry.h"
#include "lang/arrays.h"
#include "run/handles.h"

static int add_entry(struct library *library, const struct entry *entry, struct error *error)
{
    const struct function *function = &entry->function;
    const struct measurement *measurement = &entry->measurement;
    const struct param *params = entry->is_measurement ? measurement->params : function->params;
    struct signature signature = { .group = entry->file,
                                   .target = entry,
                                   .parameter_count = param_count(params) };
    if (entry->is_measurement) {
        signature.name = measurement->name;
        signature.doc = measurement->doc;
        signature.kind = SIGNATURE_MEASUREMENT;
        signature.returns = TYPE_NOTHING;
    } else {
        signature.name = function->name;
        signature.doc = function->doc;
        signature.kind = function->iterates ? SIGNATURE_ITERATOR : SIGNATURE_FUNCTION;
        signature.returns = type_of_kind(function->returns);
    }
    if (signature.parameter_count > MAX_PARAMETERS)
        return fail(error, EXIT_OPTION, NOWHERE, "%s has more than the limit of %d parameters",
                    signature.name, MAX_PARAMETERS);
    signature.doc = signature.doc ? signature.doc : "";
    for (size_t i = 0; i < signature.parameter_count; i++)
        signature.parameters[i] =
            (struct parameter){ params[i].name, params[i].doc, type_of_kind(params[i].kind) };
    return library_add(library, &signature, error);
}

static int add_alias(struct library *library, const struct alias *alias, struct error *error)
{
    const struct signature *original = library_find(library, alias->name);
    if (!original)
        return fail(error, EXIT_OPTION, NOWHERE, "%s is an alias of %s, which does not exist",
                    alias->alias, alias->name);
    struct signature signature = *original;
    signature.alias_of = original->name;
    signature.name = alias->alias;
    return library_add(library, &signature, error);
}

int catalogue_build(const struct words *plugins, struct library *library, struct error *error)
{
    for (size_t i = 0; i < plugins->count; i++)
        if (registry_load_plugin(plugins->items[i], error))
            return -1;
    add_constants(library);
    const struct registry *all = registry();
    int status = arrays_register(library, error);
    for (size_t i = 0; i < all->count && status == 0; i++)
        status = add_entry(library, &all->entries[i], error);
    for (size_t i = 0; i < all->alias_count && status == 0; i++)
        status = add_alias(library, &all->aliases[i], error);
    return status;
}
