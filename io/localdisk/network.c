#include "network.h"
#include "checksum.h"
#include "piece.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A call takes two tags: an odd one for what it sends, and the next for what comes back. */
enum { REQUEST_TAG = 0, TAG_PAIRS = 16000 };
enum { LOCK_NAP_NS = 200000 };
enum {
    SPIN_NS = 10000000,
    SHORTEST_NAP_NS = 20000,
    LONGEST_NAP_NS = 4000000,
    BUSY_NAP_NS = 3000000
};

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 50000000
#define MPICH_BEFORE_5 true
#else
#define MPICH_BEFORE_5 false
#endif

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void nap(int64_t nanoseconds)
{
    struct timespec span = { 0, larger(SHORTEST_NAP_NS, smaller(nanoseconds, LONGEST_NAP_NS)) };
    nanosleep(&span, NULL);
}

/* Whoever we wait for may need this core. */
static void give_way(int64_t since_ns)
{
    if (now_ns() - since_ns < SPIN_NS)
        sched_yield();
    else
        nap(SHORTEST_NAP_NS);
}

static bool finished(MPI_Request *messages, int count)
{
    int done = 1;
    for (int i = 0; done && i < count; i++)
        if (messages[i] != MPI_REQUEST_NULL)
            PMPI_Test(&messages[i], &done, MPI_STATUS_IGNORE);
    return done;
}

static void finish(MPI_Request *messages, int count)
{
    for (int64_t since = now_ns(); !finished(messages, count);)
        give_way(since);
}

static void answer(struct localdisk *disks, int client)
{
    struct request request;
    struct reply reply = { 0 };
    MPI_Request messages[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };
    MPI_Comm comm = disks->comm;
    PMPI_Recv(&request, sizeof request, MPI_BYTE, client, REQUEST_TAG, comm, MPI_STATUS_IGNORE);
    if (request.span_count)
        PMPI_Irecv(disks->spans, request.span_count * (int)sizeof(struct span), MPI_BYTE, client,
                   request.tag, comm, &messages[0]);
    if (sends_data(&request))
        PMPI_Irecv(disks->data, (int)request.bytes, MPI_BYTE, client, request.tag, comm,
                   &messages[1]);
    finish(messages, 2);
    localdisk_folder_execute(&disks->folder, &request, disks->spans, disks->data, &reply);
    PMPI_Isend(&reply, sizeof reply, MPI_BYTE, client, request.tag + 1, comm, &messages[0]);
    if (gets_data(&request))
        PMPI_Isend(disks->data, reply.fault.error_class ? 0 : (int)request.bytes, MPI_BYTE, client,
                   request.tag + 1, comm, &messages[1]);
    finish(messages, 2);
}

static bool serve_one(struct localdisk *disks)
{
    int arrived = 0;
    MPI_Status status;
    if (disks->node_count == 1 || pthread_mutex_trylock(&disks->serving))
        return false;
    /* A probe that finds nothing makes progress, which only the next one gets to see. */
    for (int probes = 0; !arrived && probes < 2; probes++)
        PMPI_Iprobe(MPI_ANY_SOURCE, REQUEST_TAG, disks->comm, &arrived, &status);
    if (arrived) {
        answer(disks, status.MPI_SOURCE);
        disks->last_request_ns = now_ns();
    }
    pthread_mutex_unlock(&disks->serving);
    return arrived;
}

/* MPI has no wait that leaves the core idle, so this polls; more rarely if no requests come. */
static void *serve(void *argument)
{
    struct localdisk *disks = argument;
    while (!disks->stopping) {
        if (disks->waiters > 0)
            nap(BUSY_NAP_NS);
        else if (!serve_one(disks))
            nap((now_ns() - disks->last_request_ns) / 8);
    }
    return NULL;
}

static void wait_serving(struct localdisk *disks, MPI_Request *messages, int count)
{
    for (int64_t since = now_ns(); !finished(messages, count);) {
        if (serve_one(disks))
            since = now_ns();
        else
            give_way(since);
    }
}

void localdisk_wait(struct localdisk *disks, MPI_Request *request)
{
    disks->waiters++;
    wait_serving(disks, request, 1);
    disks->waiters--;
}

static void post(struct localdisk *disks, struct call *call, int server)
{
    struct request *request = &call->request;
    MPI_Request *message = call->messages;
    MPI_Comm comm = disks->comm;
    int tag = request->tag = 1 + 2 * (int)(disks->next_tag++ % TAG_PAIRS);
    PMPI_Irecv(&call->reply, sizeof call->reply, MPI_BYTE, server, tag + 1, comm, message++);
    if (gets_data(request))
        PMPI_Irecv(call->data, (int)request->bytes, MPI_BYTE, server, tag + 1, comm, message++);
    PMPI_Isend(request, sizeof *request, MPI_BYTE, server, REQUEST_TAG, comm, message++);
    if (request->span_count)
        PMPI_Isend(call->spans, request->span_count * (int)sizeof(struct span), MPI_BYTE, server,
                   tag, comm, message++);
    if (sends_data(request))
        PMPI_Isend(call->data, (int)request->bytes, MPI_BYTE, server, tag, comm, message);
}

int localdisk_run(const struct reach *reach, struct call *calls, int count)
{
    enum { MESSAGES = sizeof calls->messages / sizeof *calls->messages };
    struct localdisk *disks = reach->disks;
    int remote = 0;
    for (struct call *call = calls; call < calls + count; call++) {
        for (int i = 0; i < MESSAGES; i++)
            call->messages[i] = MPI_REQUEST_NULL;
        if (call->node == disks->node)
            continue;
        remote++;
        if (reach->server[call->node] >= 0)
            post(disks, call, reach->server[call->node]);
        else
            localdisk_fault_save(&call->reply.fault,
                                 FAIL(MPI_ERR_UNSUPPORTED_OPERATION,
                                      "reaching another node here needs MPI_THREAD_MULTIPLE"));
    }
    disks->waiters += remote;
    for (struct call *call = calls; call < calls + count; call++)
        if (call->node == disks->node)
            localdisk_folder_execute(&disks->folder, &call->request, call->spans, call->data,
                                     &call->reply);
    for (int i = 0; remote && i < count; i++)
        wait_serving(disks, calls[i].messages, MESSAGES);
    /* It answers as many requests as it made, or a rank that is ahead would starve the others. */
    for (int served = 0; served < remote && serve_one(disks);)
        served++;
    disks->waiters -= remote;
    for (int i = 0; i < count; i++)
        if (calls[i].reply.fault.error_class)
            return localdisk_fault_raise(&calls[i].reply.fault);
    return 0;
}

/* The job's id is part of the number, so a lock that a killed job left behind stops nobody. */
static struct call lock_call(const struct reach *reach, enum operation op, int node, uint64_t key)
{
    return (struct call){ .node = node,
                          .request = { .operation = op, .number = key ^ reach->disks->job_id } };
}

int localdisk_lock(const struct reach *reach, int node, uint64_t key)
{
    struct call call = lock_call(reach, OP_TRY_LOCK, node, key);
    for (int64_t since = now_ns();;) {
        int error = localdisk_run(reach, &call, 1);
        if (error || call.reply.value)
            return error;
        if (!serve_one(reach->disks))
            nap(smaller((now_ns() - since) / 8, LOCK_NAP_NS));
    }
}

int localdisk_unlock(const struct reach *reach, int node, uint64_t key, int error)
{
    struct call call = lock_call(reach, OP_UNLOCK, node, key);
    struct fault earlier;
    localdisk_fault_save(&earlier, error);
    int late = localdisk_run(reach, &call, 1);
    return error ? localdisk_fault_raise(&earlier) : late;
}

int64_t localdisk_reduce(struct localdisk *disks, MPI_Comm comm, int64_t value, MPI_Op op)
{
    MPI_Request request;
    int64_t result;
    PMPI_Iallreduce(&value, &result, 1, MPI_INT64_T, op, comm, &request);
    localdisk_wait(disks, &request);
    return result;
}

void localdisk_broadcast(struct localdisk *disks, MPI_Comm comm, void *data, int bytes, int root)
{
    MPI_Request request;
    PMPI_Ibcast(data, bytes, MPI_BYTE, root, comm, &request);
    localdisk_wait(disks, &request);
}

int localdisk_agree(struct localdisk *disks, MPI_Comm comm, int error)
{
    struct fault fault = { 0 };
    int rank;
    localdisk_fault_save(&fault, error); /* answering others can overwrite the text */
    PMPI_Comm_rank(comm, &rank);
    int first = (int)localdisk_reduce(disks, comm, error ? rank : INT_MAX, MPI_MIN);
    if (first == INT_MAX)
        return 0;
    localdisk_broadcast(disks, comm, &fault, sizeof fault, first);
    return localdisk_fault_raise(&fault);
}

static void number_nodes(struct localdisk *disks, uint64_t *keys, int rank, int size)
{
    for (int r = 0; r < size; r++) {
        int node = disks->node_count - 1; /* neighbours mostly share a node */
        while (node >= 0 && keys[node] != keys[r])
            node--;
        if (node < 0) {
            node = disks->node_count++;
            keys[node] = keys[r];
            disks->always.server[node] = disks->threaded ? r : -1;
        }
        disks->node_of_rank[r] = node;
    }
    disks->node = disks->node_of_rank[rank];
}

static int start_thread(struct localdisk *disks)
{
    sigset_t all, before; /* signals are for the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&disks->thread, NULL, serve, disks);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    disks->thread_runs = !cause;
    return cause ? FAIL(MPI_ERR_OTHER, "node %s: cannot start a thread: %s", disks->folder.node,
                        strerror(cause))
                 : 0;
}

static void free_disks(struct localdisk *disks)
{
    if (!disks)
        return;
    free(disks->node_of_rank);
    free(disks->always.server);
    free(disks->spans);
    free(disks->data);
    free(disks);
}

static struct localdisk *new_disks(int size)
{
    struct localdisk *disks = calloc(1, sizeof *disks);
    if (!disks)
        return NULL;
    disks->node_of_rank = calloc(size, sizeof(int));
    disks->always = (struct reach){ disks, calloc(size, sizeof(int)) };
    disks->spans = malloc(MAX_REQUEST_SPANS * sizeof(struct span));
    disks->data = aligned_alloc(BLOCK_BYTES, MAX_REQUEST_BYTES);
    disks->job_id = localdisk_random_id();
    disks->last_request_ns = now_ns();
    pthread_mutex_init(&disks->serving, NULL);
    if (disks->node_of_rank && disks->always.server && disks->spans && disks->data)
        return disks;
    free_disks(disks);
    return NULL;
}

int localdisk_attach(MPI_Comm comm, struct localdisk **out)
{
    int rank, size, level;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    PMPI_Query_thread(&level);
    struct localdisk *disks = new_disks(size);
    uint64_t *keys = calloc(size, sizeof *keys);
    int mine[2] = { disks && keys, level == MPI_THREAD_MULTIPLE }, all[2];
    PMPI_Allreduce(mine, all, 2, MPI_INT, MPI_LAND, comm);
    if (!disks || !keys || !all[0]) {
        free_disks(disks);
        free(keys);
        return FAIL_NO_MEMORY();
    }
    disks->threaded = all[1];
    PMPI_Comm_dup(comm, &disks->comm);
    PMPI_Comm_set_errhandler(disks->comm, MPI_ERRORS_ARE_FATAL); /* no caller could handle them */
    uint64_t key = localdisk_folder_find(&disks->folder);
    PMPI_Allgather(&key, 1, MPI_UINT64_T, keys, 1, MPI_UINT64_T, disks->comm);
    PMPI_Bcast(&disks->job_id, 1, MPI_UINT64_T, 0, disks->comm);
    number_nodes(disks, keys, rank, size);
    free(keys);
    bool serves = disks->node_count > 1 && disks->always.server[disks->node] == rank;
    int error = localdisk_agree(disks, disks->comm, serves ? start_thread(disks) : 0);
    if (error)
        localdisk_detach(disks);
    else
        *out = disks;
    return error;
}

void localdisk_detach(struct localdisk *disks)
{
    if (!disks)
        return;
    localdisk_agree(disks, disks->comm, 0); /* others may still need this node */
    disks->stopping = true;
    if (disks->thread_runs)
        pthread_join(disks->thread, NULL);
    PMPI_Comm_free(&disks->comm);
    pthread_mutex_destroy(&disks->serving);
    free_disks(disks);
}

int localdisk_finalize(struct localdisk *disks)
{
    bool several = disks && disks->node_count > 1;
    localdisk_detach(disks);
    /* MPICH 4 over TCP can hang in MPI_Finalize if ranks come straight from a collective. */
    if (several && MPICH_BEFORE_5)
        nanosleep((&(struct timespec){ 0, 100000000 }), NULL);
    return PMPI_Finalize();
}

void localdisk_discard(const struct localdisk *disks, const char *filename)
{
    char name[STORED_NAME_BYTES], directory[PATH_MAX];
    if (!*disks->folder.path || !localdisk_stored_name(filename, name))
        return;
    localdisk_piece_path(&disks->folder, name, directory);
    localdisk_piece_remove(directory);
}
