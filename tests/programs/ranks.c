// Two MPI ranks that exchange known messages. Rank 1 works for 400 ms before a barrier, and rank 0 reports
// how long it waited there.
#include <mpi.h>

#include "tests/programs/workload.h"

static double numbers[4096];
static double results[4096];

NOINLINE void exchange(int rank) {
  MPI_Status status;
  for (int round = 0; round < 100; round++) {
    if (rank == 0) MPI_Send(numbers, 1000, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(numbers, 4096, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &status);
  }
  if (rank == 0) MPI_Send(numbers, 1000, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Sendrecv(numbers, 3, MPI_INT, 1 - rank, 0, results, 3, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

NOINLINE void combine(void) {
  for (int round = 0; round < 7; round++)
    MPI_Allreduce(numbers, results, 10, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, results, 5, MPI_FLOAT, MPI_COMM_WORLD);

  // 3 blocks of 2 doubles, twice, and 5 ints: 116 bytes.
  MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_INT};
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  MPI_Type_vector(3, 2, 4, MPI_DOUBLE, &parts[0]);
  MPI_Type_create_struct(2, (int[]){2, 5}, (MPI_Aint[]){0, 1000}, parts, &whole);
  MPI_Type_commit(&whole);
  MPI_Bcast(numbers, 2, whole, 0, MPI_COMM_WORLD);
}

NOINLINE void fall_behind(int rank) {
  if (rank == 1) burn(400 * MILLISECONDS);
  const int64_t began = read_clock(CLOCK_MONOTONIC);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) report("barrier", read_clock(CLOCK_MONOTONIC) - began);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  exchange(rank);
  combine();
  fall_behind(rank);
  MPI_Finalize();
}
