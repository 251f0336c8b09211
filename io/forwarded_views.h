/* forwarded_views.h: the table `views`, for a back end whose calls have MPI's names and arguments.
 * The including file first defines set_view, and ON_FILE(call, ...) to make that call on `file`. */
#pragma once

static int set_atomicity(struct io_file *file, int flag)
{
    return ON_FILE(set_atomicity, flag);
}

static int preallocate(struct io_file *file, MPI_Offset bytes)
{
    return ON_FILE(preallocate, bytes);
}

static int seek(struct io_file *file, MPI_Offset offset)
{
    return ON_FILE(seek, offset, MPI_SEEK_SET);
}

static int seek_shared(struct io_file *file, MPI_Offset offset)
{
    return ON_FILE(seek_shared, offset, MPI_SEEK_SET);
}

static int get_position_shared(struct io_file *file, MPI_Offset *offset)
{
    return ON_FILE(get_position_shared, offset);
}

static int get_byte_offset(struct io_file *file, MPI_Offset offset, MPI_Offset *bytes)
{
    return ON_FILE(get_byte_offset, offset, bytes);
}

static int get_type_extent(struct io_file *file, MPI_Datatype type, MPI_Aint *extent)
{
    return ON_FILE(get_type_extent, type, extent);
}

static const struct io_views views = { set_view,        set_atomicity,
                                       preallocate,     seek,
                                       seek_shared,     get_position_shared,
                                       get_byte_offset, get_type_extent };
