/* job.h: one point's scratch file, from its name to its removal, and every call on it, checked.
 *
 * A failed call ends the point, but the rank goes on making the calls that others wait for, so
 * callers test nothing. Once io_all_ok has said no, every call but io_close does nothing. */
#pragma once
#include "access_codes.h"
#include "settings.h"
#include <skampi/janitor.h>
#include <skampi/measurement.h>

enum io_scope { ONE_FILE, FILE_PER_RANK, FILE_PER_PAIR, FILE_OF_RANK_0 };
enum { IO_NAME_BYTES = 64, DIRECT_SECTOR = 512, DIRECT_ALIGNMENT = 4096 };

struct io_job {
    /* For the caller to fill in. */
    struct trial *t; /* NULL outside a measurement */
    enum io_scope scope;
    bool unhinted;
    bool cold, synced; /* whether reads should be, and whether the timed region ends so */

    const struct backend *backend;
    struct io_site site;
    char folder[IO_PATH_BYTES]; /* where the kernel sees this rank's part; "" if nowhere */
    int rank, size;
    uint64_t id;
    char name[IO_NAME_BYTES], path[IO_PATH_BYTES + IO_NAME_BYTES];
    MPI_Comm comm; /* of the ranks that share this rank's file; null if it has none */
    struct io_file file;
    struct janitor janitor;

    const char *implementation;
    MPI_Info hints_in_effect;
    bool evicted, stayed_cached, warned;

    bool attached, claimed, is_open;
    bool holds_back; /* a failure waits for io_speak, since it may only follow from another's */
    enum io_outcome outcome;
    bool failed;  /* on this rank */
    bool stopped; /* on all */
    char why[2 * IO_TEXT_BYTES];
};

/* In job.c. */

/* The back end of that name, or the one that stands in for it in the working directory. */
const struct backend *io_find_backend(const char *name);
/* Collective. Finds a name that is free, and tries the file out. io_end must follow. */
bool io_begin(struct io_job *job, MPI_Comm comm, const char *backend);
void io_end(struct io_job *job);
/* The path of another rank's file. */
void io_path_of(const struct io_job *job, int group, char path[IO_PATH_BYTES + IO_NAME_BYTES]);
/* Collective: the file is gone afterwards, if it was there. */
void io_remove(struct io_job *job);
/* Local: fails unless the folder has room. */
void io_need_space(struct io_job *job, int64_t bytes);

/* For a measurement whose state begins with its job. */
void io_teardown(struct trial *t);
void io_checked_in_run(struct trial *t); /* its `verify`: reading back is collective */

/* What SKaMPI's I/O measurements have in common. */
#define IO_FRAME                                                                                   \
    .cycles = true, .verify = io_checked_in_run, .metrics = io_report, .off_network = true

/* In notes.c. */

/* A measurement's `metrics`: says in the record what was measured on. */
void io_report(struct trial *t, double seconds);
/* trial_warn, unless the point has its warning already. */
void io_warn(struct io_job *job, const char *warning);

/* In calls.c. */

void io_fail(struct io_job *job, enum io_outcome outcome, const char *format, ...) SKAMPI_PRINTF(3);
void io_speak(struct io_job *job);
/* Collective: true if nothing has failed on any rank. */
bool io_all_ok(struct io_job *job);
/* Collective: rejects the point unless all ranks give the same values. */
bool io_all_give(struct trial *t, const char *what, const int64_t *values, int count);
/* Collective: io_all_ok, a barrier and trial_start; or false, and no start. */
bool io_start(struct io_job *job);
/* Collective: trial_stop; then no rank goes on to disturb one that is still being timed. */
double io_stop(struct io_job *job);

/* MPI_MODE_UNIQUE_OPEN, if that setting is on. */
int io_unique(void);
/* Opens job->path. The second is for untimed use: if any rank of `comm` fails, none has it open. */
void io_open_timed(struct io_job *job, MPI_Comm comm, int mode);
void io_open(struct io_job *job, MPI_Comm comm, int mode);
void io_close(struct io_job *job);
void io_delete(struct io_job *job);
void io_sync(struct io_job *job);
void io_move(struct io_job *job, const struct io_transfer *transfer);
/* Collective over the file, after io_stop. Libraries have been known to lose a write's error. */
void io_expect_size(struct io_job *job, int64_t bytes);
/* Collective, with the file closed. If job->cold, drops it and `read_path` from the page cache. */
void io_evict(struct io_job *job, const char *read_path);

void io_set_view(struct io_job *job, MPI_Offset displacement, MPI_Datatype etype,
                 MPI_Datatype filetype, const char *datarep);
void io_set_atomicity(struct io_job *job);
void io_preallocate(struct io_job *job, int64_t bytes);
void io_seek(struct io_job *job, int64_t offset);
void io_seek_shared(struct io_job *job, int64_t offset);
int64_t io_shared_position(struct io_job *job);
int64_t io_byte_offset(struct io_job *job, int64_t offset);
int64_t io_type_extent(struct io_job *job, MPI_Datatype type);
