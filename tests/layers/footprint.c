/* What a library can take from a process: its signals, and the code of its memory calls. */
#include <dlfcn.h>
#include <signal.h>
#include <skampi/function.h>
#include <stdio.h>
#include <string.h>

FUNCTION(footprint, .doc = "The signals' handlers, and how munmap begins.", .returns = PARAM_STRING)
{
    char text[1024];
    unsigned long long code;
    memcpy(&code, dlsym(dlopen("libc.so.6", RTLD_NOW), "munmap"), sizeof code);
    int length = sprintf(text, "munmap=%llx", code);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        length += sprintf(text + length, " %d=%zx", number, (size_t)action.sa_handler);
    }
    call_return_string(call, "%s", text);
}
