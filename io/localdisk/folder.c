#include "folder.h"
#include "localdisk.h"
#include "object.h"
#include "piece.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* One request, as it is being executed. */
struct task {
    const struct folder *folder;
    const struct request *request;
    const struct span *spans;
    void *data;
    int64_t *answer;
    char directory[PATH_MAX];
    char path[PATH_MAX + 64], label[64]; /* of the object */
};

static void expand(const char *pattern, int rank, char *path, size_t capacity)
{
    size_t length = 0;
    for (; *pattern && length + 12 < capacity; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'r') {
            length += snprintf(path + length, capacity - length, "%d", rank);
            pattern++;
        } else {
            path[length++] = *pattern;
        }
    }
    path[*pattern ? 0 : length] = '\0';
}

uint64_t localdisk_folder_find(struct folder *folder)
{
    const char *pattern = getenv("SKAMPI_LOCALDISK_DIR");
    char host[64] = "", text[PATH_MAX + 128];
    struct stat status = { 0 };
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(host, sizeof host - 1);
    expand(pattern ? pattern : "", rank, folder->path, sizeof folder->path);
    /* The program may change its working directory later. */
    if (realpath(folder->path, text) && strlen(text) < sizeof folder->path)
        stpcpy(folder->path, text);
    snprintf(folder->node, sizeof folder->node, "%s%s%.180s", host, *folder->path ? ":" : "",
             folder->path);
    for (char *newline; (newline = strchr(folder->node, '\n'));)
        *newline = '?';
    bool exists = stat(folder->path, &status) == 0;
    snprintf(text, sizeof text, "%s %ju %ju %s", host, (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino, exists ? "" : folder->path);
    return localdisk_hash_text(text);
}

static void name_object(struct task *task, enum object_kind kind, uint64_t number)
{
    static const char *const kinds[] = { "stripe", "log", "index", "members", "pointer" };
    snprintf(task->path, sizeof task->path, "%s/%016" PRIx64 "-%s-%016" PRIx64, task->directory,
             task->request->file_id, kinds[kind], number);
    snprintf(task->label, sizeof task->label, "%s-%016" PRIx64, kinds[kind], number);
}

static int create_object(struct task *task, enum object_kind kind, uint64_t number, mode_t mode)
{
    name_object(task, kind, number);
    return localdisk_object_create(task->path, task->label, mode);
}

static int move_spans(const struct task *task, struct object *object)
{
    char *memory = task->data;
    int error = 0;
    for (int i = 0; !error && i < task->request->span_count; i++) {
        struct span span = task->spans[i];
        if (object->writing)
            error = localdisk_object_write(object, span.offset, span.bytes, memory);
        else if (task->request->value && span.offset + span.bytes > object->length)
            error = FAIL(MPI_ERR_IO, "%s is damaged: it has been cut short", object->label);
        else
            error = localdisk_object_read(object, span.offset, span.bytes, memory);
        memory += span.bytes;
    }
    return error;
}

/* All or nothing, since half a record would spoil those after it. */
static int append(const struct task *task, struct object *object)
{
    int64_t length = object->length;
    int error = localdisk_object_write(object, length, task->request->bytes, task->data);
    if (!error)
        error = localdisk_object_flush(object);
    if (error)
        localdisk_object_resize(object, length);
    return error;
}

static int use_object(struct task *task)
{
    const struct request *request = task->request;
    enum operation operation = request->operation;
    struct object object;
    name_object(task, request->kind, request->number);
    int error = localdisk_object_open(&object, task->path, task->label,
                                      operation != OP_READ && operation != OP_LENGTH);
    if (error)
        return error;
    *task->answer = object.length;
    if (operation == OP_READ || operation == OP_WRITE)
        error = move_spans(task, &object);
    else if (operation == OP_APPEND)
        error = append(task, &object);
    else if (operation == OP_RESIZE)
        error = localdisk_object_resize(&object, request->value);
    else if (operation == OP_ALLOCATE)
        error = localdisk_object_allocate(&object, request->value);
    return localdisk_object_close(&object, error);
}

static int look_up(const struct task *task)
{
    struct sighting *sighting = task->data;
    memcpy(sighting->node, task->folder->node, sizeof sighting->node);
    if (access(task->folder->path, X_OK))
        return localdisk_fail_errno("use", "the folder that SKAMPI_LOCALDISK_DIR names");
    sighting->found_next =
        !localdisk_manifest_load(task->directory, NEXT_MANIFEST, &sighting->next);
    int error = localdisk_manifest_load(task->directory, MANIFEST, &sighting->manifest);
    sighting->found = !error;
    return error == MPI_ERR_NO_SUCH_FILE ? 0 : error;
}

static int make_piece(struct task *task)
{
    const struct manifest *manifest = task->data;
    int error = 0;
    if (mkdir(task->directory, 0777) && errno != EEXIST)
        return localdisk_fail_errno("create", "its piece");
    for (int lane = 0; !error && lane < manifest->lanes; lane++)
        error = create_object(task, OBJECT_STRIPE, manifest->piece_id + lane, manifest->mode);
    if (!error && manifest->piece_id == manifest->home_id) {
        error = create_object(task, OBJECT_MEMBERS, 0, manifest->mode);
        if (!error && manifest->lanes == 0)
            error = create_object(task, OBJECT_INDEX, 0, manifest->mode);
    }
    if (!error)
        error = localdisk_manifest_store(task->directory,
                                         task->request->value ? NEXT_MANIFEST : MANIFEST, manifest);
    *task->answer = !error;
    return error == MPI_ERR_FILE_EXISTS ? 0 : error;
}

static int use_pointer(struct task *task)
{
    const struct request *request = task->request;
    const char *what = "the shared file pointer";
    name_object(task, OBJECT_POINTER, request->number);
    if (request->operation == OP_POINTER_REMOVE) {
        unlink(task->path);
        return 0;
    }
    int fd = open(task->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666), failed;
    if (fd < 0)
        return localdisk_fail_errno("open", what);
    do
        failed = flock(fd, LOCK_EX);
    while (failed && errno == EINTR);
    failed = failed || pread(fd, task->answer, sizeof *task->answer, 0) < 0;
    int64_t next = request->value + (request->operation == OP_POINTER_ADD ? *task->answer : 0);
    failed = failed || pwrite(fd, &next, sizeof next, 0) != sizeof next;
    int error = failed ? localdisk_fail_errno("move", what) : 0;
    flock(fd, LOCK_UN);
    close(fd);
    return error;
}

static int use_lock(struct task *task)
{
    snprintf(task->path, sizeof task->path, "%s/.lock-%016" PRIx64, task->folder->path,
             task->request->number);
    if (task->request->operation == OP_UNLOCK)
        return unlink(task->path) ? localdisk_fail_errno("remove", "a lock") : 0;
    int fd = open(task->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno == EEXIST ? 0 : localdisk_fail_errno("create", "files in this folder");
    *task->answer = 1;
    close(fd);
    return 0;
}

static int perform(struct task *task)
{
    const struct request *request = task->request;
    if (!*task->folder->path)
        return FAIL(MPI_ERR_BAD_FILE, "SKAMPI_LOCALDISK_DIR is not set (or too long): "
                                      "set it, for every rank, to a folder on the node's own disk");
    localdisk_piece_path(task->folder, request->name, task->directory);
    switch (request->operation) {
    case OP_LOOK_UP:
        return look_up(task);
    case OP_MAKE_PIECE:
        return make_piece(task);
    case OP_CREATE:
        return create_object(task, request->kind, request->number, (mode_t)request->value);
    case OP_SYNC:
        return localdisk_piece_sync(task->directory, request->value);
    case OP_DROP_CACHE:
        return localdisk_piece_drop_cache(task->directory, task->answer);
    case OP_REMOVE_PIECE:
        *task->answer = localdisk_piece_remove(task->directory);
        return *task->answer < 0 ? localdisk_fail_errno("remove", "its piece") : 0;
    case OP_SETTLE:
        return localdisk_piece_settle(task->directory, request->file_id);
    case OP_POINTER_ADD:
    case OP_POINTER_SET:
    case OP_POINTER_REMOVE:
        return use_pointer(task);
    case OP_TRY_LOCK:
    case OP_UNLOCK:
        return use_lock(task);
    default:
        return use_object(task);
    }
}

void localdisk_folder_execute(const struct folder *folder, const struct request *request,
                              const struct span *spans, void *data, struct reply *reply)
{
    struct task task; /* no initialiser: clearing its paths would cost more than a small request */
    task.folder = folder;
    task.request = request;
    task.spans = spans;
    task.data = data;
    task.answer = &reply->value;
    reply->value = 0;
    int error = perform(&task);
    if (error)
        localdisk_describe("node %s: %s", folder->node, localdisk_last_error());
    localdisk_fault_save(&reply->fault, error);
}
