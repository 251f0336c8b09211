#include <skampi/function.h>
#include <string.h>

FUNCTION(info_create, .doc = "A new, empty info object.", .returns = PARAM_INFO)
{
    MPI_Info_create(&call->result.info);
}

FUNCTION(info_set, .doc = "Set a key of an object from info_create.",
         TAKES({ "info", .kind = PARAM_INFO }, { "key", .kind = PARAM_STRING },
               { "value", .kind = PARAM_STRING }))
{
    const char *key = call->args[1].string, *value = call->args[2].string;
    if (call->args[0].info == MPI_INFO_NULL)
        call_reject(call, "MPI_INFO_NULL cannot hold keys");
    else if (!*key || strlen(key) >= MPI_MAX_INFO_KEY || strlen(value) >= MPI_MAX_INFO_VAL)
        call_reject(call, "a key takes 1 to %d characters, and a value up to %d",
                    MPI_MAX_INFO_KEY - 1, MPI_MAX_INFO_VAL - 1);
    else
        MPI_Info_set(call->args[0].info, key, value);
}

FUNCTION(info_free, .doc = "Accepted; an object is freed when no variable holds it any more.",
         TAKES({ "info", .kind = PARAM_INFO }))
{
}
