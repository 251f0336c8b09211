#include "exit_hooks.h"
#include "handles.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int *keys, key_count; /* the latest last */

static void forget(int key)
{
    pthread_mutex_lock(&mutex);
    int kept = 0;
    for (int i = 0; i < key_count; i++)
        if (keys[i] != key)
            keys[kept++] = keys[i];
    key_count = kept;
    pthread_mutex_unlock(&mutex);
}

static void remember(int key)
{
    forget(key);
    pthread_mutex_lock(&mutex);
    int *more = realloc(keys, (key_count + 1) * sizeof *keys);
    if (more) {
        keys = more;
        keys[key_count++] = key;
    }
    pthread_mutex_unlock(&mutex);
}

EXPORT int MPI_Comm_set_attr(MPI_Comm comm, int key, void *value)
{
    int code = PMPI_Comm_set_attr(comm, key, value);
    if (code == MPI_SUCCESS && comm == MPI_COMM_SELF)
        remember(key);
    return code;
}

EXPORT int MPI_Comm_delete_attr(MPI_Comm comm, int key)
{
    if (comm == MPI_COMM_SELF)
        forget(key);
    return PMPI_Comm_delete_attr(comm, key);
}

EXPORT int MPI_Attr_put(MPI_Comm comm, int key, void *value)
{
    return MPI_Comm_set_attr(comm, key, value);
}

EXPORT int MPI_Attr_delete(MPI_Comm comm, int key)
{
    return MPI_Comm_delete_attr(comm, key);
}

void localdisk_run_exit_hooks(void)
{
    while (key_count > 0)
        MPI_Comm_delete_attr(MPI_COMM_SELF, keys[key_count - 1]);
}
