#include "output/claim.h"
#include "base/table.h"
#include "output/holder.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define HOLDER_PREFIX "job-"
enum { TRUSTED_SECONDS = 1, BEAT_SECONDS = 3, LOOKS = 80, MICROSECONDS_BETWEEN_LOOKS = 250000 };
enum { COUNT_WIDTH = 21, HOLDER_SIZE = 2048, MOST_TRIES = 8 };

static char *join(const char *folder, const char *name)
{
    struct text path = { 0 };
    text_format(&path, "%s/%s", folder, name);
    return path.bytes;
}

/* Raises the count that shows this job to be alive. Returns 0, or an errno.
 * Opening and closing make NFS ask the server. A sync would disturb measurements of the disk. */
static int beat(struct claim *claim, const struct claimed *file)
{
    char count[COUNT_WIDTH + 1];
    snprintf(count, sizeof count, "%0*llu\n", COUNT_WIDTH - 1, ++claim->beats);
    int fd = openat(file->fd, "holder", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int cause = pwrite(fd, count, COUNT_WIDTH, 0) < 0 ? errno : 0;
    return close(fd) ? errno : cause;
}

static void wake_thread_in(const struct claim *claim, struct timespec delay)
{
    struct itimerspec when = { .it_value = delay, .it_interval.tv_sec = BEAT_SECONDS };
    timerfd_settime(claim->timer, 0, &when, NULL);
}

int claim_renew(struct claim *claim, struct error *error)
{
    double began = uptime();
    for (const struct claimed *file = claim->files; file < claim->files + claim->held; file++) {
        int cause = beat(claim, file);
        if (cause != ENOENT && cause != ESTALE)
            continue;
        claim->renewed_at = 0;
        if (error->code)
            return -1;
        fail(error, EXIT_RUNTIME, OUTSIDE_INPUT,
             "this job has lost its claim on %s, and writes no more", file->name);
        return hint(error, "another job takes the results over when this one is suspended or cut "
                           "off from the file system; if none did, go on with --resume");
    }
    claim->renewed_at = began;
    if (claim->beating)
        wake_thread_in(claim, (struct timespec){ .tv_sec = BEAT_SECONDS });
    return 0;
}

int claim_check(struct claim *claim, struct error *error)
{
    return uptime() - claim->renewed_at < TRUSTED_SECONDS ? 0 : claim_renew(claim, error);
}

static void *keep_beating(void *context)
{
    struct claim *claim = context;
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all); /* so that it can use an idle core, not the rank's */
    uint64_t expirations;
    while (read(claim->timer, &expirations, sizeof expirations) > 0 && claim->beating)
        for (size_t i = 0; i < claim->held; i++)
            beat(claim, &claim->files[i]);
    return NULL;
}

/* Returns 0, or an errno. Signals stay with the thread that runs MPI. */
static int start_thread(struct claim *claim)
{
    claim->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (claim->timer < 0)
        return errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    claim->beating = true;
    int cause = pthread_create(&claim->thread, NULL, keep_beating, claim);
    claim->beating = !cause;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        close(claim->timer);
    return cause;
}

/* Removes a holder's folder, and the claim around it unless another holder is there by now. */
static void remove_holder(const char *folder)
{
    char *holder = join(folder, "holder"), *draft = join(folder, "draft");
    unlink(holder);
    unlink(draft);
    rmdir(folder);
    holder[strrchr(folder, '/') - folder] = '\0';
    rmdir(holder);
    free(holder);
    free(draft);
}

/* Returns the holder's description, which follows its count in the file. It is empty if the file is
 * gone, and NULL if the file cannot be read, in which case the holder may well be alive. */
static const char *read_holder(const char *folder, char content[HOLDER_SIZE])
{
    char *path = join(folder, "holder");
    FILE *file = fopen(path, "re");
    bool is_known = errno == ENOENT;
    memset(content, 0, HOLDER_SIZE);
    if (file) {
        content[fread(content, 1, HOLDER_SIZE - 1, file)] = '\0';
        is_known = !ferror(file);
        fclose(file);
    }
    free(path);
    return is_known ? content + COUNT_WIDTH : NULL;
}

/* Counts looks, not seconds, so that a newcomer that was suspended does not give up early. */
static bool is_beating(struct claim *claim, const char *folder, const char *first)
{
    struct error found_later = { 0 };
    char content[HOLDER_SIZE];
    for (int i = 0; i < LOOKS; i++) {
        usleep(MICROSECONDS_BETWEEN_LOOKS);
        claim_check(claim, &found_later);
        const char *holder = read_holder(folder, content);
        if (holder && !*holder)
            return false;
        if (!holder || strcmp(content, first) != 0)
            return true;
    }
    return false;
}

/* `silent` is the last holder that was found dead, whose other claims need no watching. */
static int remove_if_dead(struct claim *claim, const struct claimed *file, const char *folder,
                          struct text *silent, struct error *error)
{
    char content[HOLDER_SIZE];
    const char *holder = read_holder(folder, content);
    if (!holder) {
        fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT,
             "another job may be writing %s, but its claim in %s cannot be read", file->name,
             folder);
        return hint(error, "try again, or remove that folder once the job has ended");
    }
    enum life life = holder_life(holder);
    bool needs_watching = life == LIFE_UNKNOWN && strcmp(holder, text_string(silent)) != 0;
    if (life == ALIVE || (needs_watching && is_beating(claim, folder, content))) {
        struct text name = { 0 };
        holder_name(holder, &name);
        fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "another job is writing %s: %s", file->name,
             name.bytes);
        text_free(&name);
        return hint(error, "wait until it has ended, or give each job result files of its own");
    }
    text_clear(silent);
    text_add(silent, holder);
    claim->displaced |= life != DEAD;
    remove_holder(folder);
    return 0;
}

static int clear_place(struct claim *claim, const struct claimed *file, const char *place,
                       struct text *silent, struct error *error)
{
    DIR *listing = opendir(place);
    struct dirent *entry = listing ? readdir(listing) : NULL;
    while (entry && strncmp(entry->d_name, HOLDER_PREFIX, strlen(HOLDER_PREFIX)) != 0)
        entry = readdir(listing);
    char *folder = entry ? join(place, entry->d_name) : NULL;
    if (listing)
        closedir(listing);
    int status = folder ? remove_if_dead(claim, file, folder, silent, error) : 0;
    free(folder);
    return status;
}

/* Builds the claim under another name, and moves it to its place. Returns 0, or an errno. */
static int try_to_place(struct claimed *file, const char *place, const struct text *holder)
{
    const char *own_name = strrchr(file->folder, '/') + 1;
    struct text aside = { 0 };
    text_format(&aside, "%.*s/.skampi-%s", (int)(strrchr(place, '/') - place), place, own_name);
    char *folder = join(aside.bytes, own_name), *path = join(folder, "holder");
    FILE *out = mkdir(aside.bytes, 0777) || mkdir(folder, 0777) ? NULL : fopen(path, "we");
    if (out)
        fprintf(out, "%0*d\n%s", COUNT_WIDTH - 1, 0, holder->bytes);
    int cause = !out || fclose(out) || rename(aside.bytes, place) ? errno : 0;
    /* Over NFS a rename can succeed and still report a failure. */
    file->fd = open(file->folder, O_PATH | O_CLOEXEC);
    if (file->fd < 0) {
        cause = cause ? cause : errno;
        remove_holder(folder);
    }
    free(path);
    free(folder);
    text_free(&aside);
    return file->fd < 0 ? cause : 0;
}

static bool is_occupied(int cause)
{
    return cause == ENOTEMPTY || cause == EEXIST || cause == ENOTDIR;
}

static int take_next(struct claim *claim, const struct text *holder, struct text *silent,
                     struct error *error)
{
    struct claimed *file = &claim->files[claim->held];
    char *place = strndup(file->folder, strrchr(file->folder, '/') - file->folder);
    int cause = try_to_place(file, place, holder);
    for (int i = 0; i < MOST_TRIES && is_occupied(cause) && !error->code; i++)
        if (clear_place(claim, file, place, silent, error) == 0)
            cause = try_to_place(file, place, holder);
    if (!cause) {
        claim->held++;
    } else if (!is_occupied(cause)) {
        fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "cannot write %s: %s", file->name,
             strerror(cause));
        hint(error, "its folder must be writable on rank 0's node, and have room");
    } else if (!error->code) {
        fail(error, EXIT_UNWRITABLE, OUTSIDE_INPUT, "cannot claim %s, since %s is in the way",
             file->name, place);
        hint(error, "remove that if no job is using it, or choose another name for the results");
    }
    free(place);
    return cause ? -1 : 0;
}

const struct claimed *claim_add(struct claim *claim, const char *name, const char *path)
{
    claim->files[claim->count] = (struct claimed){ .name = name, .path = path };
    return &claim->files[claim->count++];
}

int claim_take(struct claim *claim, struct error *error)
{
    if (!claim->count)
        return 0;
    struct text holder = { 0 }, silent = { 0 };
    holder_describe(&holder);
    const char *folders[MOST_CLAIMED + 1] = { NULL };
    for (size_t i = 0; i < claim->count; i++) {
        struct claimed *file = &claim->files[i];
        const char *name = strrchr(file->path, '/') + 1;
        struct text folder = { 0 };
        text_format(&folder, "%.*s.%s.claim/" HOLDER_PREFIX "%016" PRIx64, (int)(name - file->path),
                    file->path, name, hash_bytes(0, holder.bytes, holder.length));
        folders[claim->count - 1 - i] = file->folder = folder.bytes;
        file->draft = join(file->folder, "draft");
    }
    /* Without a janitor, a killed job's claim stays until the next job removes it. */
    janitor_start(&claim->janitor,
                  "for own; do rm -rf -- \"$own\"; rmdir -- \"${own%/*}\"; done 2>/dev/null",
                  folders);
    while (claim->held < claim->count && take_next(claim, &holder, &silent, error) == 0)
        continue;
    text_free(&holder);
    text_free(&silent);
    int cause = error->code ? 0 : start_thread(claim);
    if (cause)
        fail(error, EXIT_RUNTIME, OUTSIDE_INPUT, "cannot start a thread: %s", strerror(cause));
    return error->code ? -1 : claim_renew(claim, error);
}

/* Last first, so that a newcomer who gets the first finds the rest free. */
void claim_release(struct claim *claim)
{
    if (claim->beating) {
        claim->beating = false;
        wake_thread_in(claim, (struct timespec){ .tv_nsec = 1 });
        pthread_join(claim->thread, NULL);
        close(claim->timer);
    }
    for (size_t i = claim->count; i-- > 0;) {
        if (i < claim->held) {
            close(claim->files[i].fd);
            remove_holder(claim->files[i].folder);
        }
        free(claim->files[i].folder);
        free(claim->files[i].draft);
    }
    janitor_dismiss(&claim->janitor);
    claim->count = claim->held = 0;
}
