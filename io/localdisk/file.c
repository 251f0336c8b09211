/* file.c: what concerns an open file as a whole: its length, syncing, and its modes. */
#include "file.h"

int localdisk_report(const char *filename, int error)
{
    if (error)
        localdisk_describe("%.100s: %s", filename, localdisk_last_error());
    return error;
}

int localdisk_file_agree(struct localdisk_file *file, int error)
{
    return file->size == 1 ? error : localdisk_agree(file->disks, file->comm, error);
}

int localdisk_file_same(struct localdisk_file *file, int64_t value, const char *what)
{
    MPI_Request request;
    int64_t mine[2] = { value, ~value }, most[2];
    PMPI_Iallreduce(mine, most, 2, MPI_INT64_T, MPI_MAX, file->comm, &request);
    localdisk_wait(file->disks, &request);
    return most[0] == ~most[1] ? 0
                               : FAIL(MPI_ERR_NOT_SAME, "all ranks must give the same %s", what);
}

int localdisk_file_publish(struct localdisk_file *file)
{
    pthread_mutex_lock(&file->mutex);
    int error = file->layout->publish ? file->layout->publish(file) : 0;
    pthread_mutex_unlock(&file->mutex);
    return error;
}

void localdisk_file_expect_news(struct localdisk_file *file)
{
    pthread_mutex_lock(&file->mutex);
    file->stale |= file->layout->publish && file->independent && !(file->amode & MPI_MODE_RDONLY);
    pthread_mutex_unlock(&file->mutex);
}

int localdisk_file_refresh(struct localdisk_file *file)
{
    int error = file->layout->refresh(file);
    file->stale = error != 0;
    return error;
}

/* Without threads a rank cannot ask for the length later, so all ranks learn it now. */
int localdisk_file_settle(struct localdisk_file *file, int error)
{
    if (file->independent)
        return localdisk_file_agree(file, error);
    error = localdisk_file_agree(file, error ? error : localdisk_file_publish(file));
    return error ? error : localdisk_file_agree(file, localdisk_file_refresh(file));
}

int localdisk_file_length(struct localdisk_file *file, int64_t *length)
{
    pthread_mutex_lock(&file->mutex);
    int error = file->independent ? localdisk_file_refresh(file) : 0;
    if (!error)
        *length = file->length;
    pthread_mutex_unlock(&file->mutex);
    return error;
}

int localdisk_get_size(struct localdisk_file *file, MPI_Offset *size)
{
    int64_t length = 0;
    int error = localdisk_file_length(file, &length);
    if (!error)
        *size = length;
    return localdisk_report(file->filename, error);
}

/* Sends a request to each piece whose steward this rank is, and adds up the answers. */
static int ask_own_pieces(struct localdisk_file *file, enum operation operation, int64_t value,
                          int64_t *sum)
{
    int error = 0;
    for (int i = 0; !error && i < file->place.piece_count; i++) {
        struct call call =
            localdisk_call(&file->place, file->place.pieces[i].node, operation, 0, 0);
        call.request.value = value;
        if (file->steward[call.node] == file->rank)
            error = localdisk_run(&file->reach, &call, 1);
        *sum += call.reply.value;
    }
    return error;
}

static int sync_file(struct localdisk_file *file)
{
    int64_t unused = 0;
    int error = localdisk_file_agree(file, localdisk_file_publish(file));
    if (error)
        return error;
    if (localdisk_reduce(file->disks, file->comm, file->unsynced, MPI_MAX))
        error = ask_own_pieces(file, OP_SYNC, !file->ever_synced, &unused);
    file->stale = true;
    if ((error = localdisk_file_settle(file, error)))
        return error;
    file->unsynced = false;
    file->ever_synced = true;
    return 0;
}

int localdisk_sync(struct localdisk_file *file)
{
    return localdisk_report(file->filename, sync_file(file));
}

int localdisk_drop_cache(struct localdisk_file *file, MPI_Offset *cached_bytes)
{
    int64_t cached = 0;
    int error = sync_file(file);
    if (!error)
        error = localdisk_file_agree(file, ask_own_pieces(file, OP_DROP_CACHE, 0, &cached));
    if (!error)
        *cached_bytes = localdisk_reduce(file->disks, file->comm, cached, MPI_SUM);
    return localdisk_report(file->filename, error);
}

static int resize(struct localdisk_file *file, int64_t length, bool reserve)
{
    int error = localdisk_file_same(file, length, "size");
    if (error)
        return error;
    if (length < 0 || length > MAX_FILE_BYTES)
        return FAIL(MPI_ERR_ARG, "the size must be from 0 to 2^62");
    if (file->amode & MPI_MODE_RDONLY)
        return FAIL(MPI_ERR_READ_ONLY, "it was opened with MPI_MODE_RDONLY");
    if (file->amode & MPI_MODE_SEQUENTIAL)
        return FAIL(MPI_ERR_UNSUPPORTED_OPERATION, "MPI_MODE_SEQUENTIAL forbids setting a size");
    if ((error = localdisk_file_agree(file, localdisk_file_publish(file))))
        return error;
    file->stale = file->unsynced = true;
    return localdisk_file_settle(file, file->layout->resize(file, length, reserve));
}

int localdisk_set_size(struct localdisk_file *file, MPI_Offset size)
{
    return localdisk_report(file->filename, resize(file, size, false));
}

int localdisk_preallocate(struct localdisk_file *file, MPI_Offset size)
{
    return localdisk_report(file->filename, resize(file, size, true));
}

int localdisk_set_atomicity(struct localdisk_file *file, int flag)
{
    int error = localdisk_file_same(file, flag != 0, "atomicity");
    if (!error && flag)
        error = localdisk_file_agree(file, localdisk_file_publish(file));
    if (!error) {
        file->stale |= file->atomic;
        file->atomic = flag;
    }
    return localdisk_report(file->filename, error);
}

int localdisk_get_atomicity(struct localdisk_file *file, int *flag)
{
    *flag = file->atomic;
    return 0;
}

int localdisk_get_amode(struct localdisk_file *file, int *amode)
{
    *amode = file->amode;
    return 0;
}

int localdisk_get_group(struct localdisk_file *file, MPI_Group *group)
{
    return PMPI_Comm_group(file->comm, group);
}
