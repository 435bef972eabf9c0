#include "src/runtimes/python/scopes.h"

#include "src/base/text.h"

enum {
	MAX_SCOPES = 100, /* CPython allows no deeper indentation */
	TAB_WIDTH = 8
};

/* One logical line: it goes on within brackets and strings, and after a backslash. */
struct statement {
	uint32_t first_line, last_line, indent;
	const char *text; /* from its first word on */
};

struct scope {
	uint32_t indent;
	const char *name;
	size_t length;
	bool is_function;
};

struct scanner {
	const char *next, *end;
	uint32_t line;
	struct scope scopes[MAX_SCOPES];
	size_t depth;
};

static bool is_at(const struct scanner *scanner, const char *text)
{
	return (size_t)(scanner->end - scanner->next) >= strlen(text) && memcmp(scanner->next, text, strlen(text)) == 0;
}

/* Steps over one character, or over a backslash and the character that it escapes. */
static void advance(struct scanner *scanner)
{
	scanner->next += is_at(scanner, "\\\r\n") ? 2 : *scanner->next == '\\' && scanner->next + 1 < scanner->end;
	scanner->line += *scanner->next++ == '\n';
}

static void skip_string(struct scanner *scanner)
{
	const char triple[] = { *scanner->next, *scanner->next, *scanner->next, '\0' };
	const char *const quote = is_at(scanner, triple) ? triple : triple + 2;

	scanner->next += strlen(quote);
	while (scanner->next < scanner->end && !is_at(scanner, quote) && (quote == triple || *scanner->next != '\n'))
		advance(scanner);
	scanner->next += is_at(scanner, quote) ? strlen(quote) : 0;
}

/* Reads the next logical line, which may be blank. */
static struct statement read_statement(struct scanner *scanner)
{
	struct statement statement = { .first_line = scanner->line };
	uint32_t brackets = 0;

	for (; scanner->next < scanner->end && *scanner->next && strchr(" \t\f", *scanner->next); scanner->next++)
		statement.indent = *scanner->next == ' '    ? statement.indent + 1
		                   : *scanner->next == '\t' ? statement.indent / TAB_WIDTH * TAB_WIDTH + TAB_WIDTH
		                                            : 0;
	statement.text = scanner->next;
	while (scanner->next < scanner->end && (brackets || *scanner->next != '\n')) {
		const char character = *scanner->next;
		const char *const line_end =
			character == '#' ? memchr(scanner->next, '\n', (size_t)(scanner->end - scanner->next)) : NULL;

		brackets += character == '(' || character == '[' || character == '{';
		brackets -= brackets && (character == ')' || character == ']' || character == '}');
		if (character == '#')
			scanner->next = line_end ? line_end : scanner->end;
		else if (character == '"' || character == '\'')
			skip_string(scanner);
		else
			advance(scanner);
	}
	statement.last_line = scanner->line++;
	scanner->next += scanner->next < scanner->end;
	return statement;
}

/* Returns what follows a keyword and its spaces, or NULL if the text does not start with it. */
static const char *after_keyword(const char *text, const char *keyword)
{
	const size_t spaces = text_starts_with(text, keyword) ? strspn(text + strlen(keyword), " \t") : 0;

	return spaces ? text + strlen(keyword) + spaces : NULL;
}

/* Returns the scope that a statement opens. Its name is NULL if the statement is no def or class. */
static struct scope scope_of(const struct statement *statement)
{
	const char *const after_async = after_keyword(statement->text, "async");
	const char *const function = after_keyword(after_async ? after_async : statement->text, "def");
	const char *const name = function ? function : after_keyword(statement->text, "class");

	return (struct scope){ statement->indent, name, name ? strcspn(name, " \t(:[\\\r\n") : 0, function };
}

static void add_prefix(const struct scanner *scanner, struct code_info *code)
{
	char_vector name = { 0 };

	for (const struct scope *scope = scanner->scopes; scope < scanner->scopes + scanner->depth; scope++) {
		const char *const separator = scope->is_function ? ".<locals>." : ".";

		vector_append(&name, scope->name, MIN(scope->length, KIB));
		vector_append(&name, separator, strlen(separator));
	}
	vector_append(&name, code->name, strlen(code->name) + 1);
	free(code->name);
	code->name = name.items;
	code->needs_source = false;
}

/* A lambda or a comprehension, whose name is in angle brackets, may begin anywhere in a statement. */
static bool defines(const struct statement *statement, const struct scope *scope, uint32_t first_line,
                    const struct code_info *code)
{
	if (*code->name == '<')
		return code->first_line >= statement->first_line && code->first_line <= statement->last_line;
	return scope->name && code->first_line == first_line && strlen(code->name) == scope->length &&
	       memcmp(code->name, scope->name, scope->length) == 0;
}

/* The source is followed by a NUL, which ends any word. */
void python_qualify(const char *source, size_t size, struct code_info *codes, size_t count)
{
	struct scanner scanner = { .next = source, .end = source + size, .line = 1 };
	uint32_t decorated_line = 0; /* a function's first line is that of its first decorator */

	scanner.next += is_at(&scanner, "\xef\xbb\xbf") ? 3 : 0;
	while (scanner.next < scanner.end) {
		const struct statement statement = read_statement(&scanner);
		const struct scope scope = scope_of(&statement);

		if (strchr("#\r\n", *statement.text))
			continue;
		while (scanner.depth && scanner.scopes[scanner.depth - 1].indent >= statement.indent)
			scanner.depth--;
		decorated_line = decorated_line ? decorated_line : statement.first_line;
		for (struct code_info *code = codes; code < codes + count; code++)
			if (code->needs_source && defines(&statement, &scope, decorated_line, code))
				add_prefix(&scanner, code);
		decorated_line = *statement.text == '@' ? decorated_line : 0;
		if (scope.name && scanner.depth < MAX_SCOPES)
			scanner.scopes[scanner.depth++] = scope;
	}
}
