#include <skampi/function.h>
#include <stdlib.h>

FUNCTION(get_env, .doc = "An environment variable of this rank, with a / appended, as in SKaMPI.",
         TAKES({ "name", .kind = PARAM_STRING }), .returns = PARAM_STRING)
{
    const char *value = getenv(call->args[0].string);
    if (value)
        call_return_string(call, "%s/", value);
    else
        call_reject(call, "the environment variable %s is not set", call->args[0].string);
}

FUNCTION(mpi_processor_names, .doc = "A line with this rank's number and the name of its host.",
         .returns = PARAM_STRING)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    int rank, length;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(name, &length);
    call_return_string(call, "# rank %6d: %s", rank, name);
}
