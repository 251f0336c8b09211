/* The simulator's own time for one broadcast that all ranks begin at the same instant. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++) {
        int bytes = (int)strtol(argv[i], NULL, 10);
        char *data = calloc(bytes, 1);
        struct timespec rest = { 0, (long)((i * 0.5 - MPI_Wtime()) * 1e9) };
        nanosleep(&rest, NULL);
        double start = MPI_Wtime();
        MPI_Bcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        double own = MPI_Wtime() - start, longest;
        MPI_Reduce(&own, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%f\n", longest * 1e6);
        free(data);
    }
    MPI_Finalize();
    return 0;
}
