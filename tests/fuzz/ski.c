/* Reads, checks and runs a parameter file. What follows a form feed is the file that it includes.
 */
#include "base/memory.h"
#include "fuzz.h"
#include "lang/arrays.h"
#include "lang/execute.h"
#include "lang/names.h"
#include "lang/parser.h"
#include "lang/types.h"

static int patience; /* of the host, which ends long runs */

static int spend(struct error *error)
{
    return --patience > 0 ? 0 : fail(error, EXIT_RUNTIME, NOWHERE, "enough");
}

static int call(void *self, const struct node *node, const struct value *args,
                struct iteration *iteration, struct value *result, struct error *error)
{
    (void)self;
    if (iteration)
        *iteration = (struct iteration){ true, iteration->cursor > 3, iteration->cursor + 1 };
    if (spend(error))
        return -1;
    if (!iteration || !iteration->finished)
        *result = node->signature->returns == TYPE_NOTHING ? (struct value){ .type = TYPE_NOTHING }
                                                           : value_retain(args[0]);
    return 0;
}

static bool is_member(void *self, struct value comm)
{
    (void)self, (void)comm;
    return true;
}

static int measure(void *self, const struct measure_request *request,
                   struct measure_outcome *outcome, struct error *error)
{
    int64_t size = request->args[0].integer;
    (void)self;
    outcome->status = size > 100000 ? POINT_TOO_LARGE : size == 7 ? POINT_SKIPPED : POINT_OK;
    outcome->time = size > 50 ? 3 : size < 0 ? 0 : 1;
    outcome->need = size;
    return spend(error);
}

static int print(void *self, const char *line, struct error *error)
{
    (void)self, (void)line;
    return spend(error);
}

static int flush(void *self, position at, struct error *error)
{
    (void)self, (void)at;
    return spend(error);
}

static int release_rows(void *self, struct error *error)
{
    (void)self;
    return spend(error);
}

static double autorefine_factor(void *self)
{
    (void)self;
    return 3;
}

static void explain(void *sources, const struct error *error)
{
    struct text message = { 0 };
    require(error->message[0]);
    sources_explain(sources, "error", error, &message);
    text_free(&message);
}

static int end_block(void *self, const struct node *block, struct error *error)
{
    (void)self, (void)block;
    return spend(error);
}

static int begin_block(void *self, const struct node *block, bool *wanted, struct error *error)
{
    *wanted = block->name[0] != '-';
    return end_block(self, block, error);
}

static void describe_handle(enum type type, const void *handle, struct text *out)
{
    (void)handle;
    text_add(out, type_name(type));
}

static void release_handle(enum type type, void *handle)
{
    (void)type, (void)handle;
}

static const struct library *small_library(void)
{
    static const struct handle_ops ops = { describe_handle, release_handle };
    static const struct signature signatures[] = {
        { "M", .kind = SIGNATURE_MEASUREMENT, .returns = TYPE_NOTHING,
          .parameters = { { "n", .type = TYPE_INT } } },
        { "each", .kind = SIGNATURE_ITERATOR, .returns = TYPE_INT,
          .parameters = { { "n", .type = TYPE_INT } } },
        { "real", .returns = TYPE_DOUBLE, .parameters = { { "x", .type = TYPE_DOUBLE } } },
        { "set", .returns = TYPE_NOTHING, .parameters = { { "s", .type = TYPE_STRING } } },
    };
    static struct library library;
    struct error unused;
    if (library.signature_count)
        return &library;
    library_add_constant(&library, "MPI_COMM_WORLD", value_handle(TYPE_COMM, NULL, &ops));
    library_add_constant(&library, "MPI_INT", value_handle(TYPE_DATATYPE, NULL, &ops));
    arrays_register(&library, &unused);
    for (size_t i = 0; i < LENGTH_OF(signatures); i++) {
        struct signature signature = signatures[i];
        signature.doc = signature.group = "";
        signature.parameter_count = 1;
        library_add(&library, &signature, &unused);
    }
    return &library;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sources sources = { 0 };
    struct program program = { .library = small_library() };
    struct error error = { 0 };
    const struct host host = { &sources, call,        is_member,    measure,
                               print,    flush,       release_rows, autorefine_factor,
                               explain,  begin_block, end_block };
    const uint8_t *included = memchr(data, '\f', size);
    served.bytes = data;
    served.size = included ? (size_t)(included - data) : size;
    bool loaded = sources_load(&sources, "top", &error);
    if (included) {
        served.size = size - served.size - 1;
        served.bytes = included + 1;
    }
    patience = 200;
    bool ran = loaded && !parse(&sources, &program, &error) && !bind_names(&program, &error) &&
               !check_types(&program, &error) && !execute(&program, &host, &error);
    served.bytes = NULL;
    require(ran == !error.code);
    if (error.code)
        explain(&sources, &error);
    program_free(&program);
    sources_free(&sources);
    return 0;
}
