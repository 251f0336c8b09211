#include "access_codes.h"
#include <ctype.h>
#include <skampi/arithmetic.h>
#include <skampi/settings.h>

static const int codes[] = { 0x111, 0x112, 0x114, 0x121, 0x122, 0x124,
                             0x211, 0x212, 0x214, 0x221, 0x222, 0x224 };
enum { CODE_COUNT = LENGTH_OF(codes) };

bool io_code_is_in(int64_t code, int64_t mask)
{
    for (int i = 0; i < CODE_COUNT; i++)
        if (codes[i] == code)
            return (code & mask) == code;
    return false;
}

void io_name_routine(int code, bool writing, char name[ROUTINE_NAME_BYTES])
{
    static const char *const forms[2][IO_SHARED + 1] = {
        { [IO_AT] = "_at", [IO_INDIVIDUAL] = "", [IO_SHARED] = "_shared" },
        { [IO_AT] = "_at_all", [IO_INDIVIDUAL] = "_all", [IO_SHARED] = "_ordered" },
    };
    const char *verb = writing ? "write" : "read";
    const char *form = forms[!!(code & IO_COLLECTIVE)][code & (IO_AT | IO_INDIVIDUAL | IO_SHARED)];
    if ((code & IO_COLLECTIVE) && (code & IO_SPLIT))
        snprintf(name, ROUTINE_NAME_BYTES, "MPI_File_%s%s_begin, MPI_File_%s%s_end", verb, form,
                 verb, form);
    else
        snprintf(name, ROUTINE_NAME_BYTES, "MPI_File_%s%s%s", code & IO_BLOCKING ? "" : "i", verb,
                 form);
}

static bool is_output_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

static const struct axis {
    const char *heading;
    int lowest_bit, mask;
    const char *labels[3];
} axes[] = {
    { "positioning: ",
      IO_AT,
      IO_AT | IO_INDIVIDUAL | IO_SHARED,
      { "explicit offsets", "individual file pointers", "shared file pointer" } },
    { "synchronism: ",
      IO_BLOCKING,
      IO_BLOCKING | IO_SPLIT,
      { "blocking", "nonblocking or split collective" } },
    { "coordination:",
      IO_INDEPENDENT,
      IO_INDEPENDENT | IO_COLLECTIVE,
      { "noncollective", "collective" } },
};

static void print_axis(struct call *call, const struct axis *axis, int code)
{
    unsigned bits = code & axis->mask;
    call_print(call, "#    %s ", axis->heading);
    if (bits & (bits - 1))
        call_print(call, "ambiguous preset (0x%03x)\n", bits);
    else
        call_print(call, "%s\n",
                   bits ? axis->labels[__builtin_ctz(bits / axis->lowest_bit)] : "no preset found");
}

FUNCTION(print_data_access_settings,
         .doc = "Write what an access code means, and its read (which & 1) and write (which & 2) "
                "routines.",
         TAKES({ "daccess", .kind = PARAM_INT }, { "which", .kind = PARAM_INT }))
{
    int code = (int)call->args[0].integer;
    if (!is_output_rank())
        return;
    call_print(call, "#\n# data access routine (0x%03x, %d):\n", (unsigned)code, code);
    for (size_t i = 0; i < LENGTH_OF(axes); i++)
        print_axis(call, &axes[i], code);
    for (int writing = 0; writing < 2 && io_code_is_in(code, ALL_CODES); writing++) {
        char name[ROUTINE_NAME_BYTES];
        io_name_routine(code, writing, name);
        for (char *c = name; *c; c++)
            *c = (char)toupper(*c);
        if (call->args[1].integer & (1 << writing))
            call_print(call, "# => %s\n", name);
    }
    call_print(call, "#\n");
}

FUNCTION(data_access_routines,
         .doc = "The access codes whose bits are all in the mask; writes each pass's duration.",
         TAKES({ "mask", .kind = PARAM_INT64 }), .returns = PARAM_INT64, .iterates = true)
{
    /* The cursor holds the next code's place, and above that the pass's start in microseconds. */
    enum { PLACES = CODE_COUNT + 1 };
    int64_t now = skampi_now() / 1000, next = call->first ? 0 : call->cursor % PLACES;
    int64_t began = call->cursor / PLACES;
    if (!call->first && is_output_rank())
        call_print(call, "# duration %.2f sec\n", (now - began) / 1e6);
    while (next < CODE_COUNT && !io_code_is_in(codes[next], call->args[0].integer))
        next++;
    call->finished = next == CODE_COUNT;
    if (!call->finished)
        call->result.integer = codes[next];
    call->cursor = now * PLACES + next + 1;
}

FUNCTION(int_array_allgather, .doc = "The array of every rank's value.",
         TAKES({ "comm", .kind = PARAM_COMM }, { "value", .kind = PARAM_INT }),
         .returns = PARAM_INTS, .collective = OVER_FIRST_ARGUMENT)
{
    int size, value = (int)call->args[1].integer;
    if (call->args[0].comm == MPI_COMM_NULL) {
        call_reject(call, "this rank is not in the communicator; test with is_mpi_comm_null");
        return;
    }
    MPI_Comm_size(call->args[0].comm, &size);
    int *values = call_alloc(call, size, sizeof *values);
    MPI_Allgather(&value, 1, MPI_INT, values, 1, MPI_INT, call->args[0].comm);
    call_return_ints(call, values, size);
}
