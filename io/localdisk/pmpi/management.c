/* management.c: the wrappers of start-up, and of every MPI_File_* call that moves no data. */
#include "../file.h"
#include "calls.h"
#include "exit_hooks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Attached from MPI_Init on: one rank alone may open or delete a file that lies on nodes whose
 * ranks have opened nothing, and they must be able to answer. */
static struct localdisk *disks;

static bool wants_threads(void)
{
    const char *folder = getenv("SKAMPI_LOCALDISK_DIR");
    const char *threads = getenv("SKAMPI_LOCALDISK_THREADS");
    return folder && *folder && !(threads && strcmp(threads, "0") == 0);
}

bool localdisk_detour_needed(void)
{
    return ASYNCHRONOUS_IO_IS_UNSAFE && disks && disks->threaded && disks->node_count > 1;
}

static int attach(int started)
{
    return started == MPI_SUCCESS ? localdisk_attach(MPI_COMM_WORLD, &disks) : started;
}

EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    /* OMPIO's large collective writes would be asynchronous inside; 2 means never. */
    if (ASYNCHRONOUS_IO_IS_UNSAFE && wants_threads())
        setenv("OMPI_MCA_fcoll_vulcan_async_io", "2", 0);
    return attach(
        PMPI_Init_thread(argc, argv, wants_threads() ? MPI_THREAD_MULTIPLE : required, provided));
}

EXPORT int MPI_Init(int *argc, char ***argv)
{
    int provided;
    return wants_threads() ? MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided)
                           : attach(PMPI_Init(argc, argv));
}

/* The call under way is not the file's, so it cannot return the error. A later sync tries again. */
static void publish(struct localdisk_file *file)
{
    if (localdisk_report(file->filename, localdisk_file_publish(file)))
        fprintf(stderr, "%s\n", localdisk_last_error());
}

/* MPI asks for a sync on both sides. But HDF5 orders one rank's write before another's with a bare
 * barrier, which is enough on a file system, and in a log the older data could win. */
EXPORT int MPI_Barrier(MPI_Comm comm)
{
    localdisk_handles_visit(publish);
    int code = PMPI_Barrier(comm);
    localdisk_handles_visit(localdisk_file_expect_news);
    return code;
}

EXPORT int MPI_Finalize(void)
{
    struct localdisk *attached = disks;
    localdisk_run_exit_hooks();
    localdisk_handles_visit(publish); /* files that the program never closed */
    disks = NULL;
    return localdisk_finalize(attached);
}

static int check_attached(void)
{
    return disks ? 0
                 : FAIL(MPI_ERR_UNSUPPORTED_OPERATION,
                        LOCALDISK_PREFIX " files need MPI to be started by the MPI_Init or "
                                         "MPI_Init_thread of libskampi-localdisk.so");
}

static int open_file(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    struct handle *handle = NULL;
    if (comm == MPI_COMM_NULL)
        return FAIL(MPI_ERR_COMM, "%s: the communicator is MPI_COMM_NULL", filename);
    int error = localdisk_agree(disks, comm, localdisk_handle_new(&handle));
    if (!handle)
        return error;
    if (!error)
        error = localdisk_open(disks, comm, filename, amode, info, &handle->file);
    if (error)
        localdisk_handle_free(handle);
    else
        *fh = handle->dummy;
    return error;
}

EXPORT int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info,
                         MPI_File *fh)
{
    if (!localdisk_owns(filename))
        return PMPI_File_open(comm, filename, amode, info, fh);
    *fh = MPI_FILE_NULL;
    int error = check_attached();
    return localdisk_raise(MPI_FILE_NULL,
                           error ? error : open_file(comm, filename, amode, info, fh));
}

EXPORT int MPI_File_close(MPI_File *fh)
{
    struct handle *handle = fh ? localdisk_handle_find(*fh) : NULL;
    if (!handle)
        return PMPI_File_close(fh);
    int code = localdisk_raise(*fh, localdisk_handle_close(handle));
    localdisk_handle_free(handle);
    *fh = MPI_FILE_NULL;
    return code;
}

EXPORT int MPI_File_delete(const char *filename, MPI_Info info)
{
    if (!localdisk_owns(filename))
        return PMPI_File_delete(filename, info);
    int error = check_attached();
    return localdisk_raise(MPI_FILE_NULL, error ? error : localdisk_delete(disks, filename));
}

#define WRAP_AS(name, parameters, arguments, ours)                                                 \
    EXPORT int MPI_File_##name parameters                                                          \
    {                                                                                              \
        struct handle *handle = localdisk_handle_find(fh);                                         \
        return handle ? localdisk_raise(fh, ours) : PMPI_File_##name arguments;                    \
    }
#define WRAP(name, parameters, ...)                                                                \
    WRAP_AS(name, parameters, (fh, __VA_ARGS__), localdisk_##name(handle->file, __VA_ARGS__))

/* clang-format off */
WRAP(set_size, (MPI_File fh, MPI_Offset size), size)
WRAP(preallocate, (MPI_File fh, MPI_Offset size), size)
WRAP(get_size, (MPI_File fh, MPI_Offset *size), size)
WRAP(set_atomicity, (MPI_File fh, int flag), flag)
WRAP(get_atomicity, (MPI_File fh, int *flag), flag)
WRAP(get_amode, (MPI_File fh, int *amode), amode)
WRAP(get_group, (MPI_File fh, MPI_Group *group), group)
WRAP(get_info, (MPI_File fh, MPI_Info *info), info)
WRAP(get_view, (MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                char *datarep), disp, etype, filetype, datarep)
WRAP(get_type_extent, (MPI_File fh, MPI_Datatype type, MPI_Aint *extent), type, extent)
WRAP(get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset *disp), offset, disp)
WRAP(seek, (MPI_File fh, MPI_Offset offset, int whence), offset, whence)
WRAP(seek_shared, (MPI_File fh, MPI_Offset offset, int whence), offset, whence)
WRAP(get_position, (MPI_File fh, MPI_Offset *offset), offset)
WRAP(get_position_shared, (MPI_File fh, MPI_Offset *offset), offset)
WRAP_AS(sync, (MPI_File fh), (fh), localdisk_sync(handle->file))
/* Hints act only when a file is created. */
WRAP_AS(set_info, (MPI_File fh, MPI_Info info), (fh, info), 0)
WRAP_AS(set_view, (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                   const char *datarep, MPI_Info info), (fh, disp, etype, filetype, datarep, info),
        localdisk_set_view(handle->file, disp, etype, filetype, datarep))
/* clang-format on */

#if MPI_VERSION >= 4
EXPORT int MPI_File_get_type_extent_c(MPI_File fh, MPI_Datatype type, MPI_Count *extent)
{
    MPI_Aint narrow = 0;
    if (!localdisk_handle_find(fh))
        return PMPI_File_get_type_extent_c(fh, type, extent);
    int code = MPI_File_get_type_extent(fh, type, &narrow);
    *extent = narrow;
    return code;
}
#endif
