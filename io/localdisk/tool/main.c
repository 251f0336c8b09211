/* skampi-localdisk: copy a file onto the nodes' disks or off them, or delete it there.
 * Only rank 0 touches the ordinary file, so it need not be on a shared file system. */
#include "../file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4 << 20, EXIT_USAGE = 2 };
enum { ORDERED = LOCALDISK_SHARED | LOCALDISK_COLLECTIVE };

static const char usage[] =
    "usage: mpirun ... skampi-localdisk copy [--force] FILE localdisk:NAME\n"
    "       mpirun ... skampi-localdisk copy [--force] localdisk:NAME FILE\n"
    "       mpirun ... skampi-localdisk delete localdisk:NAME\n"
    "Start it on every node that holds, or is to hold, a piece of the file, with\n"
    "SKAMPI_LOCALDISK_DIR naming each node's own folder. --force replaces an existing target,\n"
    "once the copy is whole; until then the disks need room for both.\n";

static struct localdisk *disks;
static int rank, ranks;
static char chunk[CHUNK_BYTES];
static char draft[PATH_MAX + 32]; /* of the ordinary file */

static int agree(int error)
{
    return localdisk_agree(disks, MPI_COMM_WORLD, error);
}

static int close_file(struct localdisk_file **file, int error)
{
    struct fault earlier;
    localdisk_fault_save(&earlier, error);
    int late = localdisk_close(file);
    return error ? localdisk_fault_raise(&earlier) : late;
}

static int open_file(const char *name, int amode, struct localdisk_file **file)
{
    return localdisk_open(disks, MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, file);
}

static int delete_file(const char *name)
{
    int error = agree(rank == 0 ? localdisk_delete(disks, name) : 0);
    struct localdisk_file *file;
    /* Without threads, other nodes answer only during a collective call. */
    bool needs_all = error == MPI_ERR_UNSUPPORTED_OPERATION || error == MPI_ERR_NO_SUCH_FILE;
    if (needs_all && !(error = open_file(name, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, &file)))
        error = localdisk_close(&file);
    return error;
}

/* Hands each rank the next chunk, so that a log is spread over all disks. Returns its length. */
static int deal(FILE *source)
{
    static char outgoing[CHUNK_BYTES];
    MPI_Request request;
    int bytes = 0;
    if (rank != 0) {
        MPI_Status status;
        MPI_Recv(chunk, CHUNK_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        return bytes;
    }
    bytes = (int)fread(chunk, 1, CHUNK_BYTES, source);
    for (int other = 1; other < ranks; other++) {
        int length = (int)fread(outgoing, 1, CHUNK_BYTES, source);
        MPI_Isend(outgoing, length, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
        localdisk_wait(disks, &request);
    }
    return bytes;
}

static int fill(struct localdisk_file *file, FILE *source, const char *path)
{
    for (;;) {
        int bytes = deal(source);
        int error = agree(rank == 0 && ferror(source) ? localdisk_fail_errno("read", path) : 0);
        if (!error)
            error = localdisk_write(file, ORDERED, 0, chunk, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
        if (error)
            return error;
        if (localdisk_reduce(disks, MPI_COMM_WORLD, bytes, MPI_MIN) < CHUNK_BYTES)
            return localdisk_sync(file);
    }
}

static int store(FILE *source, const char *path, const char *name, bool force)
{
    struct localdisk_file *file;
    struct stat status = { 0 };
    int amode = MPI_MODE_WRONLY | LOCALDISK_SUCCESSOR | (force ? 0 : MPI_MODE_EXCL);
    int error =
        agree(source && fstat(fileno(source), &status) ? localdisk_fail_errno("read", path) : 0);
    if (!error)
        error = localdisk_open_with_mode(disks, MPI_COMM_WORLD, name, amode, status.st_mode & 0777,
                                         MPI_INFO_NULL, &file);
    if (error == MPI_ERR_FILE_EXISTS)
        return FAIL(error, "%s exists: give --force to replace it", name);
    if (error)
        return error;
    struct fault filled;
    localdisk_fault_save(&filled, fill(file, source, path));
    if (rank == 0)
        error = localdisk_catalog_settle(&file->reach, &file->place, !filled.error_class);
    error = close_file(&file, agree(localdisk_report(name, error)));
    return filled.error_class ? localdisk_fault_raise(&filled) : error;
}

static int copy_in(const char *path, const char *name, bool force)
{
    FILE *source = rank == 0 ? fopen(path, "rb") : NULL;
    int error = agree(rank == 0 && !source ? localdisk_fail_errno("open", path) : 0);
    if (!error)
        error = store(source, path, name, force);
    if (source)
        fclose(source);
    return error;
}

static int drain(struct localdisk_file *file, FILE *target, const char *path)
{
    int error = 0;
    for (int more = 1; !error && more;) {
        MPI_Status status;
        int bytes = 0;
        error = localdisk_read(file, LOCALDISK_INDIVIDUAL | LOCALDISK_COLLECTIVE, 0, chunk,
                               rank == 0 ? CHUNK_BYTES : 0, MPI_BYTE, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        if (!error && bytes && fwrite(chunk, bytes, 1, target) != 1)
            error = localdisk_fail_errno("write", path);
        if (!(error = agree(error)))
            more = localdisk_reduce(disks, MPI_COMM_WORLD, bytes, MPI_MAX) == CHUNK_BYTES;
    }
    return error;
}

static void remove_draft_and_die(int number)
{
    unlink(draft);
    signal(number, SIG_DFL);
    raise(number);
}

/* `old` gets a mode of 0 if there is no such file. */
static int check_target(const char *path, bool force, struct stat *old)
{
    if (lstat(path, old))
        old->st_mode = 0;
    else if (!S_ISREG(old->st_mode))
        return FAIL(MPI_ERR_BAD_FILE, "%s is not a regular file: name one", path);
    else if (!force)
        return FAIL(MPI_ERR_FILE_EXISTS, "%s exists: give --force to replace it", path);
    return 0;
}

static int open_draft(const char *path, bool force, mode_t mode, FILE **target)
{
    struct stat old;
    int error = check_target(path, force, &old);
    if (error)
        return error;
    snprintf(draft, sizeof draft, "%s.part%d", path, (int)getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, old.st_mode ? 0600 : mode);
    if (fd < 0 || !(*target = fdopen(fd, "wb")))
        return localdisk_fail_errno("create", path);
    signal(SIGINT, remove_draft_and_die);
    signal(SIGTERM, remove_draft_and_die);
    if (old.st_mode) {
        /* What the old group was allowed is not for another group. */
        bool same_group = !fchown(fd, old.st_uid, old.st_gid) || !fchown(fd, (uid_t)-1, old.st_gid);
        fchmod(fd, mode_after_copy(old.st_mode, same_group ? mode : mode & ~S_IRWXG));
    }
    return 0;
}

static int close_draft(const char *path, bool force, FILE *target, int error)
{
    if (!error && (fflush(target) || fsync(fileno(target))))
        error = localdisk_fail_errno("write", path);
    if (!error && !(error = check_target(path, force, &(struct stat){ 0 })) && rename(draft, path))
        error = localdisk_fail_errno("write", path);
    fclose(target);
    if (error)
        unlink(draft);
    return error;
}

/* The copy gets its name only when it is whole. */
static int copy_out(const char *name, const char *path, bool force)
{
    struct localdisk_file *file;
    FILE *target = NULL;
    int error = open_file(name, MPI_MODE_RDONLY, &file);
    if (error)
        return error;
    if (!(error =
              agree(rank == 0 ? open_draft(path, force, file->place.manifest.mode, &target) : 0)))
        error = drain(file, target, path);
    if (target)
        error = close_draft(path, force, target, error);
    return close_file(&file, agree(error));
}

/* Returns -1 if the words are no command. */
static int run(int count, char **words)
{
    if (count == 2 && strcmp(words[0], "delete") == 0 && localdisk_owns(words[1]))
        return delete_file(words[1]);
    bool force = count == 4 && strcmp(words[1], "--force") == 0;
    if (count != 3 + force || strcmp(words[0], "copy") != 0)
        return -1;
    const char *from = words[count - 2], *to = words[count - 1];
    if (localdisk_owns(from) == localdisk_owns(to) || *from == '-' || *to == '-')
        return -1;
    return localdisk_owns(to) ? copy_in(from, to, force) : copy_out(from, to, force);
}

int main(int argc, char **argv)
{
    int provided;
    if (argc == 2 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0))
        return fputs(usage, stdout) < 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int error = localdisk_attach(MPI_COMM_WORLD, &disks);
    if (!error)
        error = run(argc - 1, argv + 1);
    if (rank == 0 && error < 0)
        fputs(usage, stderr);
    else if (rank == 0 && error)
        fprintf(stderr, "skampi-localdisk: %s\n", localdisk_last_error());
    localdisk_finalize(disks);
    return error < 0 ? EXIT_USAGE : error != 0;
}
