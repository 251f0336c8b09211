/* exit_hooks.h: MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, and libraries such
 * as HDF5 flush and close their files in those callbacks. Our threads must still serve then, yet
 * must have ended before PMPI_Finalize is called. So the layer deletes the attributes itself. */
#pragma once
/* The latest first, as MPI does. */
void localdisk_run_exit_hooks(void);
