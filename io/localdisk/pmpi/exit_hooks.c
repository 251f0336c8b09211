#include "exit_hooks.h"
#include "handles.h"

#include <pthread.h>
#include <stdlib.h>

struct hook {
    int key;
    struct hook *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hook *hooks;

static void forget(int key)
{
    pthread_mutex_lock(&mutex);
    struct hook **link = &hooks;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    struct hook *hook = *link;
    if (hook)
        *link = hook->next;
    pthread_mutex_unlock(&mutex);
    free(hook);
}

static void remember(int key)
{
    struct hook *hook = malloc(sizeof *hook);
    if (!hook)
        return;
    forget(key);
    pthread_mutex_lock(&mutex);
    *hook = (struct hook){ key, hooks };
    hooks = hook;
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
    while (hooks) {
        int key = hooks->key;
        forget(key);
        PMPI_Comm_delete_attr(MPI_COMM_SELF, key);
    }
}
