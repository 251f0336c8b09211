#include "settings.h"
#include <dirent.h>
#include <errno.h>
#include <skampi/function.h>
#include <stdlib.h>
#include <string.h>

struct io_settings io_settings = { .datarep = "native", .file_sync = 1, .hints = MPI_INFO_NULL };
static char working_dir[IO_PATH_BYTES / 2];

const char *io_working_dir(void)
{
    const char *directory = *working_dir ? working_dir : getenv("HOME");
    return directory && *directory ? directory : NULL;
}

const struct backend *io_owner_of(const char *directory)
{
    const struct backend *backend;
    for (size_t i = 0; (backend = skampi_backend(i)); i++)
        if (backend->prefix && strncmp(directory, backend->prefix, strlen(backend->prefix)) == 0)
            break;
    return backend;
}

FUNCTION(set_io_working_dir,
         .doc = "Where files are made: a directory, or \"localdisk:\". Default $HOME.",
         TAKES({ "directory", .kind = PARAM_STRING }))
{
    const char *directory = call->args[0].string;
    if (strlen(directory) >= sizeof working_dir) {
        call_reject(call, "the directory's name is longer than %zu bytes", sizeof working_dir - 1);
        return;
    }
    if (!io_owner_of(directory)) {
        DIR *opened = opendir(directory);
        if (!opened) {
            call_reject(call, "cannot use the directory \"%s\": %s", directory, strerror(errno));
            return;
        }
        closedir(opened);
    }
    snprintf(working_dir, sizeof working_dir, "%s", directory);
}

FUNCTION(get_io_working_dir, .doc = "That directory, as it was given.", .returns = PARAM_STRING)
{
    if (io_working_dir())
        call_return_string(call, "%s", io_working_dir());
    else
        call_reject(call, "HOME is not set, so call set_io_working_dir first");
}

FUNCTION(set_io_datarep,
         .doc = "The views' representation: \"native\" (the default), \"internal\" or "
                "\"external32\".",
         TAKES({ "datarep", .kind = PARAM_STRING }))
{
    static const char *const known[] = { "native", "internal", "external32", NULL };
    const char *const *name = known;
    while (*name && strcmp(*name, call->args[0].string) != 0)
        name++;
    if (*name)
        io_settings.datarep = *name;
    else
        call_reject(call,
                    "the data representation must be \"native\", \"internal\" or \"external32\", "
                    "not \"%s\"",
                    call->args[0].string);
}

FUNCTION(get_io_datarep, .doc = "That representation.", .returns = PARAM_STRING)
{
    call_return_string(call, "%s", io_settings.datarep);
}

struct flag {
    struct variant id;
    int64_t *value;
};

static const struct flag flag_setters[] = {
    { { "set_io_atomicity", "Unless 0, files are in atomic mode. Default 0." },
      &io_settings.atomicity },
    { { "set_io_preallocation",
        "Unless 0, MPI_IO_write_* reserve space first, untimed. Default 0." },
      &io_settings.preallocation },
    { { "set_io_unique_open", "Unless 0, files get MPI_MODE_UNIQUE_OPEN. Default 0." },
      &io_settings.unique_open },
    { { "set_io_file_sync", "Unless 0, timed writes end with a sync. Default 1." },
      &io_settings.file_sync },
};

FUNCTION_FAMILY(flag_setters, TAKES({ "flag", .kind = PARAM_INT64 }))
{
    *((const struct flag *)call->variant)->value = call->args[0].integer;
}

static const struct flag flag_getters[] = {
    { { "get_io_atomicity", "What set_io_atomicity was given." }, &io_settings.atomicity },
    { { "get_io_preallocation", "What set_io_preallocation was given." },
      &io_settings.preallocation },
    { { "get_io_unique_open", "What set_io_unique_open was given." }, &io_settings.unique_open },
    { { "get_io_file_sync", "What set_io_file_sync was given." }, &io_settings.file_sync },
};

FUNCTION_FAMILY(flag_getters, .returns = PARAM_INT64)
{
    call->result.integer = *((const struct flag *)call->variant)->value;
}

FUNCTION(set_io_cache,
         .doc = "Reads are \"cold\" or \"warm\". Until this is called, IO_* are cold and MPI_IO_* "
                "warm.",
         TAKES({ "state", .kind = PARAM_STRING }))
{
    if (strcmp(call->args[0].string, "cold") == 0)
        io_settings.cache = CACHE_COLD;
    else if (strcmp(call->args[0].string, "warm") == 0)
        io_settings.cache = CACHE_WARM;
    else
        call_reject(call, "the cache must be \"cold\" or \"warm\", not \"%s\"",
                    call->args[0].string);
}

FUNCTION(set_io_time_limit,
         .doc = "IO_* make only the transfers that fit in so long, and count those; 0, the "
                "default, all.",
         TAKES({ "seconds", .kind = PARAM_AMOUNT }))
{
    io_settings.time_limit = call->args[0].real;
}

FUNCTION(set_file_info, .doc = "Add or replace a hint for every open, view and delete.",
         TAKES({ "key", .kind = PARAM_STRING }, { "value", .kind = PARAM_STRING }))
{
    const char *key = call->args[0].string, *value = call->args[1].string;
    if (!*key || !*value || strlen(key) >= MPI_MAX_INFO_KEY || strlen(value) >= MPI_MAX_INFO_VAL) {
        call_reject(call, "a hint's key takes 1 to %d characters, and its value 1 to %d",
                    MPI_MAX_INFO_KEY - 1, MPI_MAX_INFO_VAL - 1);
        return;
    }
    if (io_settings.hints == MPI_INFO_NULL)
        MPI_Info_create(&io_settings.hints);
    MPI_Info_set(io_settings.hints, key, value);
}

FUNCTION(reset_file_info, .doc = "Forget all those hints.")
{
    if (io_settings.hints != MPI_INFO_NULL)
        MPI_Info_free(&io_settings.hints);
}
