#include "handles.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Libraries allow only so many error codes, so a class reuses its oldest. */
enum { CLASSES = 128, CODES_PER_CLASS = 16 };

struct code {
    int number;
    char *text;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct handle *handles;
static struct {
    unsigned used;
    struct code codes[CODES_PER_CLASS];
} classes[CLASSES];

struct handle *localdisk_handle_find(MPI_File fh)
{
    pthread_mutex_lock(&mutex);
    struct handle *handle = handles;
    while (handle && handle->dummy != fh)
        handle = handle->next;
    pthread_mutex_unlock(&mutex);
    return handle;
}

/* Hands the default error handler on explicitly: MPICH 4.0 miscounts one that a file inherits. */
static int open_with_default_handler(const char *path, MPI_File *dummy)
{
    static pthread_mutex_t swapping = PTHREAD_MUTEX_INITIALIZER;
    MPI_Errhandler handler;
    pthread_mutex_lock(&swapping);
    PMPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    PMPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    int failed = PMPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDONLY, MPI_INFO_NULL, dummy);
    PMPI_File_set_errhandler(MPI_FILE_NULL, handler);
    pthread_mutex_unlock(&swapping);
    if (!failed)
        PMPI_File_set_errhandler(*dummy, handler);
    PMPI_Errhandler_free(&handler);
    return failed;
}

static int open_dummy(MPI_File *dummy)
{
    char path[PATH_MAX];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/skampi-localdisk-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkstemp(path);
    if (fd < 0)
        return localdisk_fail_errno("create", "an empty file in TMPDIR");
    close(fd);
    int failed = open_with_default_handler(path, dummy);
    unlink(path);
    return failed ? FAIL(MPI_ERR_IO, "the MPI library cannot open %s: change TMPDIR", path) : 0;
}

int localdisk_handle_new(struct handle **out)
{
    struct handle *handle = calloc(1, sizeof *handle);
    int error = handle ? open_dummy(&handle->dummy) : FAIL_NO_MEMORY();
    if (error) {
        free(handle);
        return error;
    }
    pthread_mutex_lock(&mutex);
    handle->next = handles;
    *out = handles = handle;
    pthread_mutex_unlock(&mutex);
    return 0;
}

void localdisk_handle_free(struct handle *handle)
{
    pthread_mutex_lock(&mutex);
    struct handle **link = &handles;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    pthread_mutex_unlock(&mutex);
    PMPI_File_close(&handle->dummy);
    free(handle);
}

int localdisk_handle_close(struct handle *handle)
{
    pthread_mutex_lock(&mutex);
    struct localdisk_file *file = handle->file;
    handle->file = NULL;
    pthread_mutex_unlock(&mutex);
    return localdisk_close(&file);
}

void localdisk_handles_visit(void (*action)(struct localdisk_file *))
{
    pthread_mutex_lock(&mutex);
    for (struct handle *handle = handles; handle; handle = handle->next)
        if (handle->file)
            action(handle->file);
    pthread_mutex_unlock(&mutex);
}

static int code_for(int error_class)
{
    if (error_class >= CLASSES)
        return error_class;
    pthread_mutex_lock(&mutex);
    struct code *code = &classes[error_class].codes[classes[error_class].used++ % CODES_PER_CLASS];
    if (!code->text && (code->text = malloc(MPI_MAX_ERROR_STRING)))
        PMPI_Add_error_code(error_class, &code->number);
    if (code->text) {
        snprintf(code->text, MPI_MAX_ERROR_STRING, "%s", localdisk_last_error());
        PMPI_Add_error_string(code->number, code->text);
    }
    int number = code->text ? code->number : error_class;
    pthread_mutex_unlock(&mutex);
    return number;
}

/* MPICH forgets the string of a code that was added to a predefined class. */
EXPORT int MPI_Error_string(int number, char *text, int *length)
{
    bool ours = false;
    pthread_mutex_lock(&mutex);
    for (int i = 0; !ours && i < CLASSES * CODES_PER_CLASS; i++) {
        const struct code *code = &classes[i / CODES_PER_CLASS].codes[i % CODES_PER_CLASS];
        ours = code->text && code->number == number;
        if (ours)
            *length = snprintf(text, MPI_MAX_ERROR_STRING, "%s", code->text);
    }
    pthread_mutex_unlock(&mutex);
    return ours ? MPI_SUCCESS : PMPI_Error_string(number, text, length);
}

int localdisk_raise(MPI_File fh, int error)
{
    MPI_Errhandler handler;
    if (!error)
        return MPI_SUCCESS;
    int code = code_for(error);
    PMPI_File_get_errhandler(fh, &handler);
    bool returns = handler == MPI_ERRORS_RETURN;
    if (handler == MPI_ERRORS_ARE_FATAL) /* the library's own report can get lost in the abort */
        fprintf(stderr, "%s\n", localdisk_last_error());
    PMPI_Errhandler_free(&handler);
    if (returns)
        return code;
    /* Not every library calls the handler of MPI_FILE_NULL on request; a new file inherits it. */
    MPI_File target = fh;
    if (fh == MPI_FILE_NULL && open_dummy(&target))
        target = MPI_FILE_NULL;
    PMPI_File_call_errhandler(target, code);
    if (target != fh)
        PMPI_File_close(&target);
    return code;
}
