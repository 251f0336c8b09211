#include "manifest.h"
#include "checksum.h"
#include "fault.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

static void render(const struct manifest *manifest, char text[BLOCK_BYTES])
{
    memset(text, 0, BLOCK_BYTES);
    int length = snprintf(
        text, BLOCK_BYTES,
        "skampi-localdisk %d\nfile %016" PRIx64 "\npiece %016" PRIx64 "\nhome %016" PRIx64
        "\nlayout %s\nstripe_size %" PRId64 "\nlanes %d\npieces %d\nhome_node %s\n",
        FORMAT_VERSION, manifest->file_id, manifest->piece_id, manifest->home_id, manifest->layout,
        manifest->stripe_bytes, manifest->lanes, manifest->pieces, manifest->home_node);
    snprintf(text + length, BLOCK_BYTES - length, "checksum %016" PRIx64 "\n",
             localdisk_checksum(text));
}

static int parse(const char *text, struct manifest *manifest)
{
    char expected[BLOCK_BYTES];
    int version = FORMAT_VERSION;
    *manifest = (struct manifest){ 0 };
    sscanf(text,
           "skampi-localdisk %d file %" SCNx64 " piece %" SCNx64 " home %" SCNx64
           " layout %15s stripe_size %" SCNd64 " lanes %d pieces %d home_node %247[^\n]",
           &version, &manifest->file_id, &manifest->piece_id, &manifest->home_id, manifest->layout,
           &manifest->stripe_bytes, &manifest->lanes, &manifest->pieces, manifest->home_node);
    if (version != FORMAT_VERSION)
        return FAIL(MPI_ERR_UNSUPPORTED_OPERATION,
                    "the manifest has format %d, and this library reads only %d: use a newer one",
                    version, FORMAT_VERSION);
    render(manifest, expected);
    if (memcmp(text, expected, BLOCK_BYTES) != 0 || manifest->stripe_bytes < 1 ||
        manifest->lanes < 0 || manifest->lanes > MAX_LANES || manifest->pieces < 1)
        return FAIL(MPI_ERR_IO, "the manifest is damaged");
    return 0;
}

int localdisk_manifest_load(const char *directory, const char *name, struct manifest *manifest)
{
    char path[PATH_MAX + 32], text[BLOCK_BYTES] = "";
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return errno == ENOENT ? FAIL(MPI_ERR_NO_SUCH_FILE, "no such file")
                               : localdisk_fail_errno("open", "the manifest");
    struct stat status = { 0 };
    bool failed = fstat(fileno(stream), &status) ||
                  (fread(text, 1, sizeof text - 1, stream) == 0 && ferror(stream));
    int error = failed ? localdisk_fail_errno("read", "the manifest") : parse(text, manifest);
    manifest->mode = status.st_mode & 0777;
    fclose(stream);
    return error;
}

int localdisk_manifest_store(const char *directory, const char *name,
                             const struct manifest *manifest)
{
    char path[PATH_MAX + 32], draft[PATH_MAX + 32], text[BLOCK_BYTES];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    snprintf(draft, sizeof draft, "%s/%016" PRIx64 "-draft", directory, manifest->piece_id);
    render(manifest, text);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, manifest->mode | S_IRUSR);
    if (fd < 0)
        return localdisk_fail_errno("create", "the manifest");
    int error = 0;
    bool failed = dprintf(fd, "%s", text) < 0;
    if (close(fd) || failed)
        error = localdisk_fail_errno("write", "the manifest");
    else if (link(draft, path))
        error = errno == EEXIST ? FAIL(MPI_ERR_FILE_EXISTS, "the file exists")
                                : localdisk_fail_errno("create", "the manifest");
    unlink(draft);
    return error;
}
