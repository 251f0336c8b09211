#include "base/trace.h"
#include "base/text.h"
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define LOG_HEAD "# skampi trace\n"

static long chosen;
static int own_rank;
static char log_name[32];
static FILE *log_file;

int trace_open(long topics, int rank, struct error *error)
{
    chosen = topics;
    own_rank = rank;
    snprintf(log_name, sizeof log_name, "proc%04d.log", rank);
    struct stat status;
    if (!topics || stat(log_name, &status) || !status.st_size)
        return 0;
    char line[sizeof LOG_HEAD] = "";
    FILE *old = fopen(log_name, "re");
    bool is_log = old && fgets(line, sizeof line, old) && strcmp(line, LOG_HEAD) == 0;
    if (old)
        fclose(old);
    if (is_log)
        return 0;
    fail(error, EXIT_DEBUG_LOG, NOWHERE, "-d would overwrite %s, which is not one of its logs",
         log_name);
    return hint(error, "move that file away, or run in another folder");
}

int trace_begin_log(struct error *error)
{
    if (!chosen)
        return 0;
    log_file = fopen(log_name, "we");
    if (log_file && fputs(LOG_HEAD, log_file) >= 0 && fflush(log_file) == 0)
        return 0;
    fail(error, EXIT_DEBUG_LOG, NOWHERE, "cannot write %s: %s", log_name, strerror(errno));
    return hint(error, "-d writes its logs to the working directory");
}

void trace(enum trace_topic topic, const char *format, ...)
{
    if (!(chosen & topic))
        return;
    struct text line = { 0 };
    va_list values;
    va_start(values, format);
    text_vformat(&line, format, values);
    va_end(values);
    fprintf(stderr, "[%d] %s\n", own_rank, text_string(&line));
    if (log_file) {
        fprintf(log_file, "%s\n", text_string(&line));
        fflush(log_file);
    }
    text_free(&line);
}

void trace_close(void)
{
    if (log_file)
        fclose(log_file);
    log_file = NULL;
    chosen = 0;
}
