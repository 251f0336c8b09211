#include "output/content.h"
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LINE_SIZE = 256 };

/* The start of the next line that is not blank, without its white space. */
static bool next_line(FILE *file, char line[LINE_SIZE])
{
    size_t length = 0;
    for (int c = getc(file); c != EOF && (c != '\n' || !length); c = getc(file)) {
        if (!c || !strchr(" \t\r\n", c))
            line[length++] = (char)(c ? c : '?');
        if (length == 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
            length = 0;
        if (length == LINE_SIZE - 1 && line[0] != '#')
            break;
        length -= length == LINE_SIZE - 1;
    }
    line[length] = '\0';
    return length > 0;
}

static bool matches(const char *pattern, const char *line)
{
    return fnmatch(pattern, line, 0) == 0;
}

/* True also if the file ends within `head`. */
static bool begins_with(FILE *file, const char *line, const char *head)
{
    size_t length = strlen(line) < strlen(head) && feof(file) ? strlen(line) : strlen(head);
    return strncmp(line, head, length) == 0;
}

/* Parameter files begin with comments too, so lines that programs print are not enough. */
static bool holds_rows(FILE *file, char line[LINE_SIZE])
{
    bool printed = false;
    do {
        if (matches("#SKaMPIVersion[0-9]*rev.*", line) ||
            matches("beginresult\"*", line + (line[0] == '#')))
            return true;
        if (line[0] != '#')
            return false;
        printed |= matches("#P\\[[0-9]*", line) || matches("#>*", line);
    } while (next_line(file, line));
    return printed;
}

static enum content read_content(FILE *file)
{
    char line[LINE_SIZE];
    if (!next_line(file, line))
        return ferror(file) ? CONTENT_OTHER : CONTENT_NONE;
    if (begins_with(file, line, "{\"type\":\"run\",\"format\":"))
        return CONTENT_RECORD;
    if (begins_with(file, line, "skampistate1"))
        return CONTENT_STATE;
    if ((feof(file) && begins_with(file, line, "#SKaMPIVersion5.0.4rev.")) ||
        holds_rows(file, line))
        return CONTENT_ROWS;
    return CONTENT_OTHER;
}

enum content content_of(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return CONTENT_NONE;
    FILE *file = fopen(path, "re");
    if (!file)
        return CONTENT_OTHER;
    enum content content = read_content(file);
    fclose(file);
    return content;
}
