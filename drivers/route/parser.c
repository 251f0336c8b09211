#include "parser.h"
#include "host_pattern.h"
#include <skampi/arithmetic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define MEMBER_ADVICE                                                                              \
    "a member is 3, 0-7, 8-, all, part(1/2), host(n[01-16]), gateways or a name from an earlier "  \
    "line, or first(...) or last(...) of one of these"

static const struct form {
    const char *keyword, *usage;
    bool has_name, has_members, may_have_layer, needs_layer;
} forms[] = {
    [CLUSTER] = { "cluster", "write: cluster NAME MEMBER... [over LAYER]", true, true, true,
                  false },
    [NETWORK] = { "network", "write: network NAME MEMBER... over LAYER", true, true, true, true },
    [NODES] = { "nodes", "write: nodes over LAYER", false, false, true, true },
    [GATEWAYS] = { "gateways", "write: gateways MEMBER...", false, true, false, false },
};

struct parser {
    struct description *out;
    struct mistake *mistake;
    int line;
    const char *at, *end; /* what is left of the line, without its comment */
    char *free_text;
    struct member *free_member;
};

int mistake_at(struct mistake *mistake, int line, const char *advice, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(mistake->what, sizeof mistake->what, format, values);
    va_end(values);
    snprintf(mistake->advice, sizeof mistake->advice, "%s", advice);
    mistake->line = line;
    return -1;
}

#define REFUSE(p, ...) mistake_at((p)->mistake, (p)->line, __VA_ARGS__)

static char *keep(struct parser *p, const char *text, size_t length)
{
    char *copy = memcpy(p->free_text, text, length);
    p->free_text += length + 1;
    return copy;
}

/* "" at the end of the line. Blanks and commas part words, except in parentheses. */
static const char *next_word(struct parser *p)
{
    while (p->at < p->end && strchr(BLANKS ",", *p->at))
        p->at++;
    const char *start = p->at;
    for (int depth = 0; p->at < p->end && (depth > 0 || !strchr(BLANKS ",", *p->at)); p->at++)
        depth += (*p->at == '(') - (*p->at == ')');
    return p->at > start ? keep(p, start, p->at - start) : "";
}

static void trim(const char **start, const char **end)
{
    while (*start < *end && strchr(BLANKS, **start))
        ++*start;
    while (*start < *end && strchr(BLANKS, (*end)[-1]))
        --*end;
}

/* -1 if there is none, or it is beyond the limit. */
static int read_number(const char **text)
{
    if (**text < '0' || **text > '9')
        return -1;
    long number = strtol(*text, (char **)text, 10);
    return number > MAX_NUMBER ? -1 : (int)number;
}

/* If the word is function(x), it becomes x. */
static bool unwrap(struct parser *p, const char *function, const char **word)
{
    size_t front = strlen(function), length = strlen(*word);
    if (strncmp(*word, function, front) != 0 || (*word)[front] != '(' || (*word)[length - 1] != ')')
        return false;
    const char *start = *word + front + 1, *end = *word + length - 1;
    trim(&start, &end);
    *word = keep(p, start, end - start);
    return true;
}

static int read_ranks(struct parser *p, const char *text, struct member *member)
{
    member->low = member->high = read_number(&text);
    if (*text == '-' && !*++text)
        member->kind = RANKS_FROM;
    else if (text[-1] == '-')
        member->high = read_number(&text);
    if (*text || member->low < 0 || member->high < 0)
        return REFUSE(p, "write ranks as 3, 0-7 or 8-, with numbers up to 999999",
                      "%.80s is no rank or range of ranks", member->word);
    if (member->high < member->low)
        return REFUSE(p, "put the lower rank first", "the range %.80s is empty", member->word);
    return 0;
}

static int read_part(struct parser *p, const char *text, struct member *member)
{
    member->kind = PART;
    member->low = read_number(&text);
    if (*text == '/') {
        text++;
        member->high = read_number(&text);
    }
    if (*text || member->low < 1 || member->high < member->low)
        return REFUSE(p, "part(2/3) is the second of three equal parts of the ranks",
                      "%.80s is no part", member->word);
    return 0;
}

static int read_hosts(struct parser *p, const char *text, struct member *member)
{
    member->kind = HOSTS;
    member->pattern = text;
    if (strlen(text) > MAX_WORD_BYTES || strpbrk(text, BLANKS) || !host_pattern_is_valid(text))
        return REFUSE(p,
                      "host() takes one name of up to 255 bytes, which may hold *, ? and numbers "
                      "such as [01-16,20]",
                      "%.80s is no host pattern", member->word);
    return 0;
}

/* Among the finished statements; -1 for none. */
static int find_name(const struct description *description, const char *name)
{
    for (int i = 0; i < description->count && *name; i++)
        if (strcmp(description->statements[i].name, name) == 0)
            return i;
    return -1;
}

static int find_kind(const struct description *description, enum statement_kind kind)
{
    for (int i = 0; i < description->count; i++)
        if (description->statements[i].kind == kind)
            return i;
    return -1;
}

static int read_member(struct parser *p, const char *word, struct member *member)
{
    *member = (struct member){ .word = word };
    member->pick = unwrap(p, "first", &word) ? FIRST : unwrap(p, "last", &word) ? LAST : EVERY;
    if (*word >= '0' && *word <= '9')
        return read_ranks(p, word, member);
    if (unwrap(p, "part", &word))
        return read_part(p, word, member);
    if (unwrap(p, "host", &word))
        return read_hosts(p, word, member);
    if (strcmp(word, "all") == 0) {
        member->kind = RANKS_FROM;
        return 0;
    }
    if (strcmp(word, forms[GATEWAYS].keyword) == 0) {
        member->kind = ALL_GATEWAYS;
        return find_kind(p->out, GATEWAYS) >= 0 ? 0
                                                : REFUSE(p, "put the gateways line before this one",
                                                         "no gateways have been named yet");
    }
    member->kind = NAMED;
    member->low = find_name(p->out, word);
    return member->low >= 0 ? 0 : REFUSE(p, MEMBER_ADVICE, "%.80s is no member", member->word);
}

static bool is_name(const char *word)
{
    for (const char *at = word; *at; at++) {
        bool is_letter = (unsigned char)*at >= 0x80 || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
        if (!is_letter && (at == word || !strchr("0123456789_-.", *at)))
            return false;
    }
    return strlen(word) <= MAX_NAME_BYTES;
}

static int read_name(struct parser *p, struct statement *statement)
{
    const struct form *form = &forms[statement->kind];
    const char *name = statement->name = next_word(p);
    if (!*name || !strcmp(name, "over") || !strcmp(name, "all") || !strcmp(name, "gateways"))
        return REFUSE(p, form->usage, "the %s has no name", form->keyword);
    if (!is_name(name))
        return REFUSE(
            p, "a name comes first: a letter, then letters, digits, _, - or ., up to 63 bytes",
            "%.80s is no name for a %s", name, form->keyword);
    int earlier = find_name(p->out, name);
    if (earlier >= 0)
        return REFUSE(p, "give each cluster and network a name of its own",
                      "%s was named on line %d already", name, p->out->statements[earlier].line);
    return 0;
}

static int read_layer(struct parser *p, struct statement *statement)
{
    const struct form *form = &forms[statement->kind];
    trim(&p->at, &p->end);
    if (!form->may_have_layer)
        return REFUSE(p, "join them with: network NAME gateways over LAYER",
                      "gateways take no layer");
    if (p->at == p->end)
        return REFUSE(p, form->usage, "no layer follows over");
    if (p->end - p->at > MAX_WORD_BYTES)
        return REFUSE(p, "shorten it", "the layer is beyond the limit of %d bytes", MAX_WORD_BYTES);
    statement->layer = keep(p, p->at, p->end - p->at);
    return 0;
}

static int read_statement(struct parser *p, enum statement_kind kind)
{
    const struct form *form = &forms[kind];
    if (p->out->count == MAX_STATEMENTS)
        return REFUSE(p, "one line can list many members",
                      "the file is beyond the limit of %d statements", MAX_STATEMENTS);
    if (kind == NODES && find_kind(p->out, NODES) >= 0)
        return REFUSE(p, "keep one of them", "this is the second nodes line");
    struct statement *statement = &p->out->statements[p->out->count];
    *statement = (struct statement){ kind, p->line, "", "", .members = p->free_member };
    if (form->has_name && read_name(p, statement))
        return -1;
    const char *word;
    for (; *(word = next_word(p)) && strcmp(word, "over") != 0; statement->member_count++) {
        if (!form->has_members)
            return REFUSE(p, form->usage, "%s takes no members", form->keyword);
        if (read_member(p, word, p->free_member++))
            return -1;
    }
    if (form->has_members && !statement->member_count)
        return REFUSE(p, form->usage, "the line names no members");
    if (*word && read_layer(p, statement))
        return -1;
    if (form->needs_layer && !*statement->layer)
        return REFUSE(p, form->usage, "the line names no layer");
    p->out->count++;
    return 0;
}

static int read_format(struct parser *p)
{
    const char *word = next_word(p);
    int format = read_number(&word);
    if (format < 1 || *word || *next_word(p) || p->out->count)
        return REFUSE(p, "write format 1 at the top, or leave it out", "this is no format line");
    if (format > TOPOLOGY_FORMAT)
        return REFUSE(p, "use a newer skampi", "format %d is unknown; this program reads up to %d",
                      format, TOPOLOGY_FORMAT);
    return 0;
}

static int read_line(struct parser *p)
{
    const char *keyword = next_word(p);
    if (!*keyword)
        return 0;
    if (strcmp(keyword, "format") == 0)
        return read_format(p);
    for (size_t kind = 0; kind < LENGTH_OF(forms); kind++)
        if (strcmp(keyword, forms[kind].keyword) == 0)
            return read_statement(p, (enum statement_kind)kind);
    return REFUSE(p, "a line begins with cluster, network, gateways, nodes or format",
                  "%.80s is no statement", keyword);
}

static int read_lines(struct parser *p, const char *at, const char *end)
{
    for (p->line = 1; at < end; p->line++) {
        p->at = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        const char *comment = memchr(p->at, '#', at - p->at);
        p->end = comment ? comment : at;
        if (read_line(p))
            return -1;
        at += end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : at < end;
    }
    return 0;
}

int description_parse(const char *bytes, size_t size, struct description *out,
                      struct mistake *mistake)
{
    /* A member is kept whole and out of two parentheses; a word and its end take two bytes. */
    enum { COPIES = 3 };
    *out = (struct description){ 0 };
    if (size > MAX_TOPOLOGY_BYTES)
        return mistake_at(mistake, 0, "ranges and host patterns are shorter than lists",
                          "the file is beyond the limit of %d KiB", MAX_TOPOLOGY_BYTES >> 10);
    if (size && memchr(bytes, '\0', size))
        return mistake_at(mistake, 0, "save it as UTF-8 or ASCII",
                          "the file holds zero bytes, as UTF-16 does");
    out->words = calloc(size + 1, COPIES);
    out->members = calloc(size / 2 + 1, sizeof *out->members);
    if (!out->words || !out->members)
        return mistake_at(mistake, 0, "", "out of memory");
    struct parser p = { out, mistake, .free_text = out->words, .free_member = out->members };
    size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (size && read_lines(&p, bytes + mark, bytes + size))
        return -1;
    if (find_kind(out, CLUSTER) < 0)
        return mistake_at(mistake, 0, forms[CLUSTER].usage, "the file names no cluster");
    return 0;
}

void description_free(struct description *description)
{
    free(description->words);
    free(description->members);
}

int description_implied_size(const struct description *description)
{
    int size = 0;
    for (int i = 0; i < description->count; i++) {
        const struct statement *statement = &description->statements[i];
        for (int j = 0; j < statement->member_count; j++) {
            const struct member *member = &statement->members[j];
            if (member->kind == RANKS_FROM || member->kind == PART || member->kind == HOSTS)
                return 0;
            if (member->kind == RANKS && member->high >= size)
                size = member->high + 1;
        }
    }
    return size;
}

int description_check_joined(const struct description *description, struct mistake *mistake)
{
    if (find_kind(description, NETWORK) >= 0 || find_kind(description, GATEWAYS) >= 0)
        return 0;
    const struct statement *first = &description->statements[find_kind(description, CLUSTER)];
    for (const struct statement *other = first + 1;
         other < description->statements + description->count; other++)
        if (other->kind == CLUSTER)
            return mistake_at(mistake, other->line,
                              "add a network that joins them, or gateways that are in both",
                              "no path leads from %s to %s", first->name, other->name);
    return 0;
}
