/* network.h: carry requests to the folders of other nodes, over MPI.
 * A "node" is a folder with the ranks that share it. Its lowest rank answers requests from a
 * thread. Besides, every rank that waits for anything here answers requests meanwhile; that is
 * faster than waking the thread, and lets collective calls work without one. */
#pragma once
#include "folder.h"
#include "localdisk.h"

#include <pthread.h>
#include <stdatomic.h>

/* Who answers for each node: a rank of the attached communicator, or -1 if nobody will. */
struct reach {
    struct localdisk *disks;
    int *server;
};

struct localdisk {
    MPI_Comm comm;
    uint64_t job_id;
    struct folder folder;
    int node, node_count;
    int *node_of_rank;
    bool threaded;       /* every node can be reached at any time */
    struct reach always; /* the nodes that can */
    atomic_uint next_tag;

    pthread_t thread;
    bool thread_runs;
    atomic_bool stopping;
    atomic_int waiters; /* threads of the program that are answering requests while they wait */
    atomic_llong last_request_ns;
    pthread_mutex_t serving; /* guards the two buffers */
    struct span *spans;
    char *data;
};

struct call {
    int node;
    struct request request;
    struct span *spans;
    void *data;
    struct reply reply;
    MPI_Request messages[5];
};

/* Detaches, and ends MPI. */
int localdisk_finalize(struct localdisk *disks);

/* Runs the calls side by side, all to their end. Returns the failure of the first that failed. */
int localdisk_run(const struct reach *reach, struct call *calls, int count);

/* Takes the lock of that key, which excludes only this job's ranks. */
int localdisk_lock(const struct reach *reach, int node, uint64_t key);
/* Takes the outcome of the work under the lock, and returns the outcome of all of it. */
int localdisk_unlock(const struct reach *reach, int node, uint64_t key, int error);

/* Waits for a request of MPI's, answering other nodes meanwhile. So do the collectives below. */
void localdisk_wait(struct localdisk *disks, MPI_Request *request);
/* A barrier that returns, everywhere, the error of the lowest rank that has one. */
int localdisk_agree(struct localdisk *disks, MPI_Comm comm, int error);
int64_t localdisk_reduce(struct localdisk *disks, MPI_Comm comm, int64_t value, MPI_Op op);
void localdisk_broadcast(struct localdisk *disks, MPI_Comm comm, void *data, int bytes, int root);
