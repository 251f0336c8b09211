/* view.c: file views, and the individual and shared pointers into them. */
#include "file.h"

#include <string.h>

static MPI_Datatype copy_type(MPI_Datatype type)
{
    MPI_Datatype copy = type;
    if (!localdisk_type_is_predefined(type))
        PMPI_Type_dup(type, &copy);
    return copy;
}

static int check_filetype(const struct typemap *map, int64_t etype_size, int amode)
{
    if (etype_size <= 0 || map->size % etype_size)
        return FAIL(MPI_ERR_TYPE, "the filetype must be made of etypes, which must not be empty");
    if (map->size && (map->first < 0 || !map->ordered || map->extent <= 0))
        return FAIL(MPI_ERR_TYPE, "the filetype's displacements must not be negative or decrease, "
                                  "and its extent must be positive");
    if (map->overlaps && !(amode & MPI_MODE_RDONLY))
        return FAIL(MPI_ERR_TYPE, "the filetype overlaps itself, which needs MPI_MODE_RDONLY");
    return 0;
}

int localdisk_view_make(struct view *view, int amode, int64_t displacement, MPI_Datatype etype,
                        MPI_Datatype filetype, const char *datarep)
{
    struct typemap *map;
    MPI_Count etype_size = 0;
    bool native = datarep && strcmp(datarep, "native") == 0;
    if (!native && !(datarep && strcmp(datarep, "internal") == 0))
        return FAIL(MPI_ERR_UNSUPPORTED_DATAREP,
                    "the data representation '%s' is not supported: use native or internal",
                    datarep ? datarep : "");
    if (displacement < 0 || displacement > MAX_FILE_BYTES)
        return FAIL(MPI_ERR_ARG, "the view's displacement must be from 0 to 2^62");
    if (etype != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(etype, &etype_size);
    int error = localdisk_typemap_make(filetype, &map);
    if (error)
        return error;
    if ((error = check_filetype(map, etype_size, amode))) {
        localdisk_typemap_free(map);
        return error;
    }
    *view = (struct view){ .displacement = displacement,
                           .etype_size = etype_size,
                           .etype = copy_type(etype),
                           .filetype = copy_type(filetype),
                           .map = map,
                           .datarep = native ? "native" : "internal" };
    return 0;
}

void localdisk_view_free(struct view *view)
{
    if (!view->map)
        return;
    if (!localdisk_type_is_predefined(view->etype))
        PMPI_Type_free(&view->etype);
    if (!localdisk_type_is_predefined(view->filetype))
        PMPI_Type_free(&view->filetype);
    localdisk_typemap_free(view->map);
}

struct span localdisk_view_locate(const struct view *view, int64_t position)
{
    struct span span = localdisk_typemap_locate(view->map, position);
    span.offset += view->displacement;
    return span;
}

int localdisk_view_check(const struct view *view, int64_t offset, int64_t bytes)
{
    const struct typemap *map = view->map;
    double last = (double)offset * (double)view->etype_size + (double)bytes;
    double tiles = map->size ? last / (double)map->size : 0;
    double reached = (double)view->displacement + tiles * (double)map->extent + (double)map->end;
    if (offset < 0 || last > (double)MAX_FILE_BYTES || reached > (double)MAX_FILE_BYTES)
        return FAIL(MPI_ERR_ARG, "the offset is negative, or leads beyond 2^62 bytes");
    return 0;
}

static int64_t byte_offset(const struct view *view, int64_t offset)
{
    return view->map->size ? localdisk_view_locate(view, offset * view->etype_size).offset
                           : view->displacement;
}

/* The first etype of the view that starts at or after the end of the file. */
static int end_position(struct localdisk_file *file, int64_t *position)
{
    const struct view *view = &file->view;
    int64_t length = 0, low = 0;
    int error = localdisk_file_length(file, &length);
    int64_t tiles = view->map->size ? length / view->map->extent + 1 : 0;
    for (int64_t high = tiles * (view->map->size / view->etype_size); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (byte_offset(view, middle) >= length)
            high = middle;
        else
            low = middle + 1;
    }
    *position = low;
    return error;
}

/* Otherwise there is one rank, or the ranks move the shared pointer only together; each then keeps
 * its own copy. */
static bool home_keeps_pointer(const struct localdisk_file *file)
{
    return file->independent && file->size > 1;
}

static int use_pointer(struct localdisk_file *file, enum operation operation, int64_t value,
                       int64_t *before)
{
    if (!home_keeps_pointer(file)) {
        pthread_mutex_lock(&file->mutex);
        *before = file->shared_position;
        file->shared_position = value + (operation == OP_POINTER_ADD ? *before : 0);
        pthread_mutex_unlock(&file->mutex);
        return 0;
    }
    pthread_mutex_lock(&file->mutex);
    struct call call = localdisk_call(&file->place, file->place.pieces[0].node, operation,
                                      OBJECT_POINTER, file->handle_id);
    file->pointer_stored = true;
    pthread_mutex_unlock(&file->mutex);
    call.request.value = value;
    int error = localdisk_run(&file->reach, &call, 1);
    *before = call.reply.value;
    return error;
}

void localdisk_shared_release(struct localdisk_file *file)
{
    int64_t unused;
    if (file->pointer_stored)
        use_pointer(file, OP_POINTER_REMOVE, 0, &unused);
    file->pointer_stored = false;
}

int localdisk_shared_advance(struct localdisk_file *file, int64_t etypes, int64_t *start)
{
    return use_pointer(file, OP_POINTER_ADD, etypes, start);
}

int localdisk_shared_advance_ordered(struct localdisk_file *file, int64_t etypes, int64_t *start)
{
    MPI_Request request;
    int64_t through_mine, range[2] = { 0, 0 }; /* where all ranks' data starts, and its length */
    int last = file->size - 1, error = 0;
    PMPI_Iscan(&etypes, &through_mine, 1, MPI_INT64_T, MPI_SUM, file->comm, &request);
    localdisk_wait(file->disks, &request);
    if (file->rank == last)
        error = use_pointer(file, OP_POINTER_ADD, range[1] = through_mine, &range[0]);
    if ((error = localdisk_file_agree(file, error)))
        return error;
    localdisk_broadcast(file->disks, file->comm, range, sizeof range, last);
    file->shared_position = range[0] + range[1];
    *start = range[0] + through_mine - etypes;
    return 0;
}

int localdisk_shared_set(struct localdisk_file *file, int64_t position)
{
    int64_t unused;
    int error = 0;
    /* A pointer that is not stored is 0, so most programs never make the home store one. */
    if (position == 0 && home_keeps_pointer(file))
        localdisk_shared_release(file);
    else if (file->rank == 0 || !home_keeps_pointer(file))
        error = use_pointer(file, OP_POINTER_SET, position, &unused);
    return localdisk_file_agree(file, error);
}

static int seek_target(struct localdisk_file *file, bool shared, int64_t offset, int whence,
                       int64_t *target)
{
    int64_t base = 0;
    int error = 0;
    if (file->amode & MPI_MODE_SEQUENTIAL)
        return FAIL(MPI_ERR_UNSUPPORTED_OPERATION, "MPI_MODE_SEQUENTIAL forbids seeking");
    if (whence == MPI_SEEK_END)
        error = end_position(file, &base);
    else if (whence == MPI_SEEK_CUR && shared)
        error = localdisk_shared_advance(file, 0, &base);
    else if (whence == MPI_SEEK_CUR)
        base = file->position;
    else if (whence != MPI_SEEK_SET)
        error = FAIL(MPI_ERR_ARG, "whence must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END");
    int64_t position = offset > INT64_MAX - base ? INT64_MAX : base + offset;
    if (!error && !(error = localdisk_view_check(&file->view, position, 0)))
        *target = position;
    return error;
}

int localdisk_seek(struct localdisk_file *file, MPI_Offset offset, int whence)
{
    return localdisk_report(file->filename,
                            seek_target(file, false, offset, whence, &file->position));
}

int localdisk_seek_shared(struct localdisk_file *file, MPI_Offset offset, int whence)
{
    int64_t target = 0;
    int error = localdisk_file_same(file, offset ^ whence, "offset and whence");
    if (!error && file->rank == 0)
        error = seek_target(file, true, offset, whence, &target);
    if (!(error = localdisk_file_agree(file, error))) {
        localdisk_broadcast(file->disks, file->comm, &target, sizeof target, 0);
        error = localdisk_shared_set(file, target);
    }
    return localdisk_report(file->filename, error);
}

int localdisk_get_position(struct localdisk_file *file, MPI_Offset *offset)
{
    *offset = file->position;
    return 0;
}

int localdisk_get_position_shared(struct localdisk_file *file, MPI_Offset *offset)
{
    int64_t position;
    int error = localdisk_shared_advance(file, 0, &position);
    if (!error)
        *offset = position;
    return localdisk_report(file->filename, error);
}

int localdisk_get_byte_offset(struct localdisk_file *file, MPI_Offset offset, MPI_Offset *disp)
{
    int error = localdisk_view_check(&file->view, offset, 0);
    if (!error)
        *disp = byte_offset(&file->view, offset);
    return localdisk_report(file->filename, error);
}

static int set_view(struct localdisk_file *file, int64_t displacement, MPI_Datatype etype,
                    MPI_Datatype filetype, const char *datarep)
{
    struct view view = { 0 };
    int error = 0;
    if (file->amode & MPI_MODE_SEQUENTIAL) {
        int64_t position = 0;
        if ((error = localdisk_shared_advance_ordered(file, 0, &position)))
            return error;
        if (displacement == MPI_DISPLACEMENT_CURRENT)
            displacement = byte_offset(&file->view, position);
    }
    error = localdisk_view_make(&view, file->amode, displacement, etype, filetype, datarep);
    if ((error = localdisk_file_agree(file, error))) {
        localdisk_view_free(&view);
        return error;
    }
    localdisk_view_free(&file->view);
    file->view = view;
    file->position = 0;
    return localdisk_shared_set(file, 0);
}

int localdisk_set_view(struct localdisk_file *file, MPI_Offset disp, MPI_Datatype etype,
                       MPI_Datatype filetype, const char *datarep)
{
    return localdisk_report(file->filename, set_view(file, disp, etype, filetype, datarep));
}

int localdisk_get_view(struct localdisk_file *file, MPI_Offset *disp, MPI_Datatype *etype,
                       MPI_Datatype *filetype, char *datarep)
{
    *disp = file->view.displacement;
    *etype = copy_type(file->view.etype);
    *filetype = copy_type(file->view.filetype);
    stpcpy(datarep, file->view.datarep);
    return 0;
}

int localdisk_get_type_extent(struct localdisk_file *file, MPI_Datatype type, MPI_Aint *extent)
{
    MPI_Aint lower;
    if (type == MPI_DATATYPE_NULL)
        return localdisk_report(file->filename, FAIL(MPI_ERR_TYPE, "the datatype is null"));
    return PMPI_Type_get_extent(type, &lower, extent);
}
