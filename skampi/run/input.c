#include "run/input.h"
#include "base/memory.h"
#include "base/nearest.h"
#include "base/prefix.h"
#include "engine/link/site.h"
#include "engine/world/meeting.h"
#include "engine/world/world.h"
#include "lang/names.h"
#include "lang/number.h"
#include "lang/parser.h"
#include "lang/types.h"
#include "run/layer_check.h"
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARAMS_FOLDER "share/skampi/params/"

static void hint_at_shipped(struct error *error)
{
    struct text pattern = { 0 }, names = { 0 };
    add_installed_path(&pattern, PARAMS_FOLDER);
    size_t folder = pattern.length;
    text_add(&pattern, "*.ski");
    glob_t found = { 0 };
    glob(text_string(&pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + folder;
        text_format(&names, "%s%.*s", i ? ", " : "", (int)(strlen(name) - strlen(".ski")), name);
    }
    hint(error, "-i takes a path on rank 0's node, or one of: %s", text_string(&names));
    globfree(&found);
    text_free(&pattern);
    text_free(&names);
}

static int load_top_file(const char *name, struct sources *sources, struct error *error)
{
    struct text shipped = { 0 };
    add_installed_path(&shipped, PARAMS_FOLDER);
    const char *dot = strrchr(name, '.');
    text_format(&shipped, "%s%s", name, dot && strcmp(dot, ".ski") == 0 ? "" : ".ski");
    struct stat status;
    bool missing = stat(name, &status) != 0 || S_ISDIR(status.st_mode);
    bool use_shipped = missing && !strchr(name, '/') && access(text_string(&shipped), F_OK) == 0;
    const char *path = use_shipped ? text_string(&shipped) : name;
    site_learn_input(path);
    if (!sources_load(sources, path, error) && missing)
        hint_at_shipped(error);
    text_free(&shipped);
    return error->code ? -1 : 0;
}

static int read_defined_value(const char *text, const struct library *library, struct value *out,
                              struct error *error)
{
    const struct value *constant = library_constant(library, text);
    const char *digits = text + (*text == '-' || *text == '+'), *end = digits;
    struct error problem = { 0 };
    if (number_starts(digits))
        number_read(digits, &end, out, &problem);
    if (end == digits || *end || problem.code == EXIT_SYNTAX)
        *out = constant ? value_retain(*constant) : value_string(text);
    else if (problem.code)
        return fail(error, EXIT_OPTION, NOWHERE, "-D: %s", problem.message);
    else if (*text == '-')
        *out = out->type == TYPE_INT ? value_int(-out->integer) : value_double(-out->real);
    return 0;
}

static int read_definitions(const struct words *words, const struct library *library,
                            struct input *input, struct error *error)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *equals = strchr(word, '=');
        struct value value = { 0 };
        if (!equals || equals == word) {
            fail(error, EXIT_OPTION, NOWHERE, "-D takes NAME=VALUE, not '%s'", word);
            return hint(error, "write it without spaces, as in -D largest=4mb");
        }
        if (read_defined_value(equals + 1, library, &value, error))
            return -1;
        APPEND(input->definitions, input->definition_count,
               (struct definition){ copy_bytes(word, equals - word), value });
    }
    return 0;
}

static bool matches(const char *pattern, const struct node *block)
{
    return strcmp(pattern, block->name) == 0 || fnmatch(pattern, block->name, 0) == 0;
}

bool is_block_wanted(const struct options *options, const struct node *block)
{
    for (size_t i = 0; i < options->only.count; i++)
        if (matches(options->only.items[i], block))
            return true;
    return options->only.count == 0;
}

static int check_pattern(const char *pattern, const struct node *root, struct error *error)
{
    struct nearest nearest = { .typed = pattern };
    for (size_t i = 0; i < root->count; i++) {
        if (root->children[i]->kind != NODE_BLOCK)
            continue;
        if (matches(pattern, root->children[i]))
            return 0;
        nearest_consider(&nearest, root->children[i]->name);
    }
    fail(error, EXIT_OPTION, NOWHERE, "--only '%s' matches no block", pattern);
    return nearest_hint(&nearest, error, "it must match a whole name; * stands for any text");
}

/* A misspelt number or constant becomes a string, and fails far from the command line. */
static int blame_definitions(const struct input *input, struct error *error)
{
    for (size_t i = 0; i < input->definition_count && strstr(error->message, "a string"); i++) {
        const struct definition *definition = &input->definitions[i];
        if (definition->value.type == TYPE_STRING)
            return hint(error, "-D %s=%s gives a string, since it is no number or constant",
                        definition->name, definition->value.object->string);
    }
    return -1;
}

static int compile(const struct options *options, const struct library *library,
                   struct input *input, struct error *error)
{
    struct program *program = &input->program;
    if (read_definitions(&options->definitions, library, input, error))
        return -1;
    program->library = library;
    program->definitions = input->definitions;
    program->definition_count = input->definition_count;
    if (parse(&input->sources, program, error) || bind_names(program, error))
        return -1;
    if (check_types(program, error))
        return blame_definitions(input, error);
    for (size_t i = 0; i < options->only.count; i++)
        if (check_pattern(options->only.items[i], program->root, error))
            return -1;
    return world.rank == 0 ? check_layers(program, error) : 0;
}

/* As pairs of terminated strings: path, text. */
static void share_sources(struct sources *sources)
{
    struct text all = { 0 };
    for (size_t i = 0; i < sources->count; i++) {
        text_add_bytes(&all, sources->files[i]->path, strlen(sources->files[i]->path) + 1);
        text_add_bytes(&all, sources->files[i]->text, sources->files[i]->length + 1);
    }
    share_text(world.comm, &all);
    for (const char *path = all.bytes; world.rank > 0 && path < all.bytes + all.length;) {
        const char *text = path + strlen(path) + 1;
        sources_add(sources, path, text);
        path = text + strlen(text) + 1;
    }
    text_free(&all);
}

int input_load(const struct options *options, const struct library *library, struct input *input,
               struct error *error)
{
    site_learn_hosts();
    if (world.rank == 0 && load_top_file(options->input, &input->sources, error) == 0)
        compile(options, library, input, error);
    if (world.size == 1)
        return error->code ? -1 : 0;
    share_error(world.comm, 0, false, error);
    if (error->code)
        return -1;
    share_sources(&input->sources);
    if (world.rank > 0)
        compile(options, library, input, error);
    return meet_at_stage(error);
}

void input_free(struct input *input)
{
    site_forget();
    program_free(&input->program);
    for (size_t i = 0; i < input->definition_count; i++) {
        free(input->definitions[i].name);
        value_release(&input->definitions[i].value);
    }
    free(input->definitions);
    sources_free(&input->sources);
}
