#include "lang/arrays.h"
#include "base/memory.h"
#include <inttypes.h>

enum { MAX_ITEMS = 1 << 24 };

static int make(enum type type, int64_t count, struct value *result, struct error *error)
{
    if (count < 0 || count > MAX_ITEMS)
        return fail(error, EXIT_VALUE, NOWHERE, "an array holds 0 to %d items, not %" PRId64,
                    MAX_ITEMS, count);
    *result = value_array(type, count);
    return 0;
}

static int make_ints(const struct value *args, struct value *result, struct error *error)
{
    return make(TYPE_INT_ARRAY, args[0].integer, result, error);
}

static int make_datatypes(const struct value *args, struct value *result, struct error *error)
{
    return make(TYPE_DATATYPE_ARRAY, args[0].integer, result, error);
}

static struct value *item(const struct value *args, struct error *error)
{
    const struct object *array = args[0].object;
    if (args[1].integer >= 0 && (uint64_t)args[1].integer < array->count)
        return &array->items[args[1].integer];
    fail(error, EXIT_VALUE, NOWHERE, "index %" PRId64 " is outside an array of %zu item%s",
         args[1].integer, array->count, plural((long long)array->count));
    hint(error, "indices start at 0");
    return NULL;
}

static int get(const struct value *args, struct value *result, struct error *error)
{
    const struct value *found = item(args, error);
    if (!found)
        return -1;
    if (found->type == TYPE_UNKNOWN) {
        fail(error, EXIT_VALUE, NOWHERE, "item %" PRId64 " of the array is unset", args[1].integer);
        return hint(error, "set it first with datatype_array_set");
    }
    *result = value_retain(*found);
    return 0;
}

static int set(const struct value *args, struct value *result, struct error *error)
{
    struct value *found = item(args, error);
    if (!found)
        return -1;
    value_release(found);
    *found = args[2].type == TYPE_INT ? value_int(args[2].integer) : value_retain(args[2]);
    result->type = TYPE_NOTHING;
    return 0;
}

/* clang-format off */
#define INDEX { "index", .type = TYPE_INT }
#define INTS { "array", .type = TYPE_INT_ARRAY }
#define DATATYPES { "array", .type = TYPE_DATATYPE_ARRAY }
/* clang-format on */

static const struct signature functions[] = {
    { "alloc_int_array", "An array of n zeros.", .returns = TYPE_INT_ARRAY,
      .parameters = { { "n", .type = TYPE_INT } }, .builtin = make_ints },
    { "int_array_get", "The item at an index, counted from 0.", .returns = TYPE_INT,
      .parameters = { INTS, INDEX }, .builtin = get },
    { "int_array_set", "Set an item, for every variable that holds the array.",
      .returns = TYPE_NOTHING, .parameters = { INTS, INDEX, { "value", .type = TYPE_INT } },
      .builtin = set },
    { "alloc_datatype_array", "An array of n unset datatypes.", .returns = TYPE_DATATYPE_ARRAY,
      .parameters = { { "n", .type = TYPE_INT } }, .builtin = make_datatypes },
    { "datatype_array_get", "The datatype at an index, counted from 0.", .returns = TYPE_DATATYPE,
      .parameters = { DATATYPES, INDEX }, .builtin = get },
    { "datatype_array_set", "Set a datatype, for every variable that holds the array.",
      .returns = TYPE_NOTHING,
      .parameters = { DATATYPES, INDEX, { "type", .type = TYPE_DATATYPE } }, .builtin = set },
};

int arrays_register(struct library *library, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(functions); i++) {
        struct signature signature = functions[i];
        signature.group = "functions/arrays";
        while (signature.parameters[signature.parameter_count].name)
            signature.parameter_count++;
        if (library_add(library, &signature, error))
            return -1;
    }
    return 0;
}
