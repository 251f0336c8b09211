/* Plays random views, offsets and calls on a localdisk: file and on an ordinary one, and compares.
 * usage: localdisk_random FIRST_SEED SEEDS ORDINARY_FILE all|collective
 * All ranks draw the same numbers; own() picks this rank's from a row of them. */
#include "localdisk_checks.h"

#include <stdbool.h>

enum { ROUNDS = 6, CALLS = 4, BUFFER_BYTES = 1 << 20, SHIM = 0, LIBRARY = 1 };
enum position { AT, INDIVIDUAL, SHARED };
enum manner { COLLECTIVE, SPLIT, INDEPENDENT, NONBLOCKING, NONBLOCKING_COLLECTIVE };

struct data_call {
    bool writing;
    enum position position;
    enum manner manner;
    MPI_Offset at;
    int count;
    MPI_Datatype type;
};

static uint64_t state;
static bool collective_only;
static MPI_File files[2];
static unsigned char buffers[2][BUFFER_BYTES];

static int draw(int below)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % below);
}

static int own(int below)
{
    int mine = 0;
    for (int r = 0; r < ranks; r++) {
        int value = draw(below);
        mine = r == rank ? value : mine;
    }
    return mine;
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

static int bytes_of(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

/* Frees the old type. The new one starts at 0, whatever holes lead it. */
static MPI_Datatype resized(MPI_Datatype old, MPI_Aint extent)
{
    MPI_Datatype type;
    MPI_Type_create_resized(old, 0, extent, &type);
    MPI_Type_free(&old);
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype random_array(MPI_Datatype old)
{
    int sizes[2] = { 2 + draw(4), 2 + draw(4) }, parts[2], starts[2], ways[2], blocks[2];
    int order = draw(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, grid[2] = { 2, 1 + draw(2) };
    MPI_Datatype type;
    for (int d = 0; d < 2; d++) {
        parts[d] = 1 + draw(sizes[d]);
        starts[d] = draw(sizes[d] - parts[d] + 1);
        ways[d] = draw(2) ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_CYCLIC;
        blocks[d] = ways[d] == MPI_DISTRIBUTE_CYCLIC && sizes[d] > 2 ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
    }
    if (draw(2))
        MPI_Type_create_subarray(2, sizes, parts, starts, order, old, &type);
    else
        MPI_Type_create_darray(grid[0] * grid[1], draw(grid[0] * grid[1]), 2, sizes, ways, blocks,
                               grid, order, old, &type);
    return type;
}

static MPI_Datatype random_type(MPI_Datatype etype, int depth)
{
    MPI_Datatype type, old;
    if (depth == 0) {
        MPI_Type_contiguous(draw(5) ? 1 + draw(3) : 1 + draw(90), etype, &type);
        return resized(type, extent_of(type));
    }
    old = random_type(etype, depth - 1);
    int count = 1 + draw(3), lengths[3], places[3], next = 0, block = 1 + draw(2);
    MPI_Aint unit = extent_of(old), addresses[3], lower, span;
    for (int i = 0; i < 3; i++) {
        lengths[i] = 1 + draw(2);
        places[i] = next + draw(3);
        addresses[i] = places[i] * unit;
        next = places[i] + 2;
    }
    switch (draw(9)) {
    case 0:
        MPI_Type_vector(count, block, block + draw(3), old, &type);
        break;
    case 1:
        MPI_Type_create_hvector(count, block, (block + draw(3)) * unit, old, &type);
        break;
    case 2:
        MPI_Type_indexed(count, lengths, places, old, &type);
        break;
    case 3:
        MPI_Type_create_hindexed(count, lengths, addresses, old, &type);
        break;
    case 4:
        MPI_Type_create_indexed_block(count, block, places, old, &type);
        break;
    case 5:
        MPI_Type_create_hindexed_block(count, block, addresses, old, &type);
        break;
    case 6:
        MPI_Type_create_struct(count, lengths, addresses, (MPI_Datatype[]){ old, etype, old },
                               &type);
        break;
    default:
        type = random_array(old);
    }
    MPI_Type_free(&old);
    MPI_Type_get_true_extent(type, &lower, &span);
    return resized(type, lower + span + draw(2) * extent_of(etype));
}

#define DATA_CALLS(X)                                                                              \
    static int X##_call(MPI_File f, enum position position, enum manner manner, MPI_Offset at,     \
                        void *b, int n, MPI_Datatype t, MPI_Status *s)                             \
    {                                                                                              \
        MPI_Request r = MPI_REQUEST_NULL;                                                          \
        switch (manner * 3 + position) {                                                           \
        case COLLECTIVE * 3 + AT:                                                                  \
            return MPI_File_##X##_at_all(f, at, b, n, t, s);                                       \
        case COLLECTIVE * 3 + INDIVIDUAL:                                                          \
            return MPI_File_##X##_all(f, b, n, t, s);                                              \
        case SPLIT * 3 + AT:                                                                       \
            OK(MPI_File_##X##_at_all_begin(f, at, b, n, t));                                       \
            return MPI_File_##X##_at_all_end(f, b, s);                                             \
        case SPLIT * 3 + INDIVIDUAL:                                                               \
            OK(MPI_File_##X##_all_begin(f, b, n, t));                                              \
            return MPI_File_##X##_all_end(f, b, s);                                                \
        case SPLIT * 3 + SHARED:                                                                   \
            OK(MPI_File_##X##_ordered_begin(f, b, n, t));                                          \
            return MPI_File_##X##_ordered_end(f, b, s);                                            \
        case INDEPENDENT * 3 + AT:                                                                 \
            return MPI_File_##X##_at(f, at, b, n, t, s);                                           \
        case INDEPENDENT * 3 + INDIVIDUAL:                                                         \
            return MPI_File_##X(f, b, n, t, s);                                                    \
        case INDEPENDENT * 3 + SHARED:                                                             \
            return MPI_File_##X##_shared(f, b, n, t, s);                                           \
        case NONBLOCKING * 3 + AT:                                                                 \
            OK(MPI_File_i##X##_at(f, at, b, n, t, &r));                                            \
            break;                                                                                 \
        case NONBLOCKING * 3 + INDIVIDUAL:                                                         \
            OK(MPI_File_i##X(f, b, n, t, &r));                                                     \
            break;                                                                                 \
        case NONBLOCKING * 3 + SHARED:                                                             \
            OK(MPI_File_i##X##_shared(f, b, n, t, &r));                                            \
            break;                                                                                 \
        case NONBLOCKING_COLLECTIVE * 3 + AT:                                                      \
            OK(MPI_File_i##X##_at_all(f, at, b, n, t, &r));                                        \
            break;                                                                                 \
        case NONBLOCKING_COLLECTIVE * 3 + INDIVIDUAL:                                              \
            OK(MPI_File_i##X##_all(f, b, n, t, &r));                                               \
            break;                                                                                 \
        default:                                                                                   \
            return MPI_File_##X##_ordered(f, b, n, t, s);                                          \
        }                                                                                          \
        return MPI_Wait(&r, s);                                                                    \
    }
DATA_CALLS(read)
DATA_CALLS(write)

static void compare_pointers(void)
{
    MPI_Offset own_pointer[2], shared_pointer[2];
    for (int side = 0; side < 2; side++) {
        OK(MPI_File_get_position(files[side], &own_pointer[side]));
        OK(MPI_File_get_position_shared(files[side], &shared_pointer[side]));
    }
    CHECK(own_pointer[SHIM] == own_pointer[LIBRARY]);
    CHECK(shared_pointer[SHIM] == shared_pointer[LIBRARY]);
    CHECK(size_of(files[SHIM]) == size_of(files[LIBRARY]));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void set_sizes(MPI_Offset size)
{
    for (int side = 0; side < 2; side++) {
        OK(MPI_File_set_size(files[side], size));
        sync_barrier_sync(files[side]);
    }
}

/* Libraries disagree on reads that meet the end of the file, so these never do. */
static void make_room(MPI_Offset last_etype)
{
    MPI_Offset end[2], size = size_of(files[LIBRARY]);
    for (int side = 0; side < 2; side++)
        OK(MPI_File_get_byte_offset(files[side], last_etype, &end[side]));
    CHECK(end[SHIM] == end[LIBRARY]);
    MPI_Allreduce(MPI_IN_PLACE, end, 1, MPI_OFFSET, MPI_MAX, MPI_COMM_WORLD);
    if (end[0] > size)
        set_sizes(end[0]);
}

/* ROMIO misplaces some nested memory types, so it gets their bytes packed. */
static void library_call(const struct data_call *call, MPI_Datatype etype)
{
    static char packed[BUFFER_BYTES];
    int bytes = 0, unpacked = 0;
    MPI_Status status;
    /* The ROMIO of Open MPI 4.1 lacks the nonblocking collectives. */
    enum manner manner = call->manner == NONBLOCKING_COLLECTIVE ? COLLECTIVE : call->manner;
    MPI_Pack(buffers[LIBRARY], call->count, call->type, packed, BUFFER_BYTES, &bytes,
             MPI_COMM_SELF);
    OK((call->writing ? write_call : read_call)(files[LIBRARY], call->position, manner, call->at,
                                                packed, bytes / bytes_of(etype), etype, &status));
    MPI_Unpack(packed, BUFFER_BYTES, &unpacked, buffers[LIBRARY], call->count, call->type,
               MPI_COMM_SELF);
}

static void shim_call(const struct data_call *call)
{
    MPI_Status status;
    OK((call->writing ? write_call : read_call)(files[SHIM], call->position, call->manner, call->at,
                                                buffers[SHIM], call->count, call->type, &status));
    CHECK(bytes_in(&status) == (MPI_Count)call->count * bytes_of(call->type));
}

static void play_call(MPI_Datatype etype, bool shared, int seed)
{
    struct data_call call;
    call.position = shared ? SHARED : (enum position)draw(2);
    call.manner = (enum manner)draw(collective_only ? 2 : 5);
    call.type = random_type(etype, draw(3));
    int most = (int)(BUFFER_BYTES / 8 / extent_of(call.type)), limit = draw(3) ? 4 : 40;
    call.count = own(most < limit ? most + 1 : limit);
    int caller = draw(ranks); /* independent calls on the shared pointer would race */
    bool alone = shared && (call.manner == INDEPENDENT || call.manner == NONBLOCKING);
    call.writing = draw(3);
    call.at = shared ? draw(300) : own(300);
    MPI_Offset used = call.count * extent_of(call.type);
    if (!call.writing)
        make_room(call.at + (MPI_Offset)ranks * limit * bytes_of(call.type) / bytes_of(etype));
    for (MPI_Offset i = 0; i < used; i++)
        buffers[SHIM][i] = buffers[LIBRARY][i] = 1 + (i * 7 + seed + rank + call.at) % 255;
    for (int side = 0; side < 2; side++) {
        if (call.position == SHARED)
            OK(MPI_File_seek_shared(files[side], call.at, MPI_SEEK_SET));
        else if (call.position == INDIVIDUAL)
            OK(MPI_File_seek(files[side], call.at, MPI_SEEK_SET));
    }
    if (!alone || rank == caller) {
        shim_call(&call);
        library_call(&call, etype);
    }
    for (int side = 0; side < 2; side++)
        sync_barrier_sync(files[side]);
    CHECK(memcmp(buffers[SHIM], buffers[LIBRARY], used) == 0);
    compare_pointers();
    MPI_Type_free(&call.type);
}

/* MPICH 5 refuses a few of these filetypes, and then there is nothing to compare with. */
static bool set_library_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype)
{
    static int views, refusals;
    int code =
        MPI_File_set_view(files[LIBRARY], displacement, etype, filetype, "native", MPI_INFO_NULL);
    int refused = code != MPI_SUCCESS;
    MPI_Allreduce(MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    refusals += refused;
    if (refusals > 1 + ++views / 10)
        OK(code);
    return !refused;
}

/* Ranks share one view for the shared pointer, and otherwise get interleaved ones. */
static void play_round(int seed)
{
    MPI_Datatype etype = (MPI_Datatype[]){ MPI_BYTE, MPI_INT, MPI_DOUBLE }[draw(3)];
    MPI_Datatype filetype = random_type(etype, draw(3));
    MPI_Offset displacement = (MPI_Offset)draw(3) * draw(6000);
    bool shared = draw(3) == 0;
    int atomic = draw(6) == 0;
    if (!shared) {
        displacement += rank * extent_of(filetype);
        filetype = resized(filetype, ranks * extent_of(filetype));
    }
    OK(MPI_File_set_view(files[SHIM], displacement, etype, filetype, "native", MPI_INFO_NULL));
    bool viewed = set_library_view(displacement, etype, filetype);
    OK(MPI_File_set_atomicity(files[SHIM], atomic));
    MPI_Type_free(&filetype);
    for (int call = 0; viewed && call < CALLS; call++)
        play_call(etype, shared, seed);
    if (draw(3) == 0)
        set_sizes(draw(30000));
}

static void compare_contents(const char *path)
{
    MPI_File file;
    FILE *ordinary = fopen(path, "rb");
    CHECK(ordinary != NULL);
    OK(MPI_File_open(MPI_COMM_WORLD, "localdisk:random", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE,
                     MPI_INFO_NULL, &file));
    for (size_t bytes = BUFFER_BYTES; bytes == BUFFER_BYTES;) {
        MPI_Status status;
        bytes = fread(buffers[LIBRARY], 1, BUFFER_BYTES, ordinary);
        OK(MPI_File_read_all(file, buffers[SHIM], BUFFER_BYTES, MPI_BYTE, &status));
        CHECK(bytes_in(&status) == (MPI_Count)bytes);
        CHECK(memcmp(buffers[SHIM], buffers[LIBRARY], bytes) == 0);
    }
    fclose(ordinary);
    OK(MPI_File_close(&file));
}

static void play(int seed, const char *path)
{
    const char *names[2] = { "localdisk:random", path };
    MPI_Info info;
    state = seed;
    MPI_Info_create(&info);
    MPI_Info_set(info, "localdisk_stripe_size",
                 (const char *[]){ "1000", "4096", "10000", "65536" }[draw(4)]);
    /* ROMIO's buffered writes fill holes past the end of the file with stale memory. */
    MPI_Info_set(info, "romio_cb_write", "disable");
    MPI_Info_set(info, "romio_ds_write", "disable");
    for (int side = 0; side < 2; side++)
        OK(MPI_File_open(MPI_COMM_WORLD, names[side], MPI_MODE_RDWR | MPI_MODE_CREATE, info,
                         &files[side]));
    MPI_Info_free(&info);
    set_sizes(0);
    for (int round = 0; round < ROUNDS; round++) {
        snprintf(context, sizeof context, "seed %d, round %d", seed, round);
        play_round(seed);
    }
    for (int side = 0; side < 2; side++)
        OK(MPI_File_close(&files[side]));
    compare_contents(path);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    CHECK(argc == 5);
    collective_only = strcmp(argv[4], "collective") == 0;
    for (int i = 0; i < atoi(argv[2]); i++)
        play(atoi(argv[1]) + i, argv[3]);
    return finish();
}
