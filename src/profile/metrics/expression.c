#include "src/profile/metrics/expression.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "src/base/text.h"

#define SPACE " \t\r\n"

struct parser {
	struct expression *expression;
	const char *at; /* in the expression's text; after a failure, at the fault */
	struct error *error;
};

static bool parse_sum(struct parser *parser);

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACE);
	return *parser->at;
}

static bool emit(struct parser *parser, struct step step)
{
	struct expression *const expression = parser->expression;

	if (expression->step_count == MAX_STEPS)
		return FAIL(parser->error, ERROR_USAGE,
		            "it has more than the limit of %d numbers, events and operators", MAX_STEPS);
	expression->steps[expression->step_count++] = step;
	return true;
}

static bool parse_operand(struct parser *parser)
{
	struct expression *const expression = parser->expression;
	const char *const start = parser->at + 1 + strspn(parser->at + 1, SPACE), *const end =
											  start + strcspn(start, "[]");
	size_t length = (size_t)(end - start), index = 0;

	while (length && strchr(SPACE, start[length - 1]))
		length--;
	if (*end != ']' || !length)
		return FAIL(parser->error, ERROR_USAGE, "%s",
		            length ? "this '[' is not closed" : "an event's name must stand in the brackets");
	while (index < expression->operand_count &&
	       (expression->operands[index].length != length ||
	        memcmp(expression->text + expression->operands[index].start, start, length) != 0))
		index++;
	if (index == MAX_OPERANDS)
		return FAIL(parser->error, ERROR_USAGE, "it has more than the limit of %d events", MAX_OPERANDS);
	if (index == expression->operand_count) {
		expression->operands[index].start = (uint16_t)(start - expression->text);
		expression->operands[index].length = (uint16_t)length;
		expression->operand_count++;
	}
	parser->at = end + 1;
	return emit(parser, (struct step){ .kind = STEP_OPERAND, .operand = (uint32_t)index });
}

static bool parse_number(struct parser *parser)
{
	char *end;
	const double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return FAIL(parser->error, ERROR_USAGE, "this is %s",
		            end == parser->at ? "no number" : "too large a number");
	parser->at = end;
	return emit(parser, (struct step){ .kind = STEP_NUMBER, .number = number });
}

static bool parse_word(struct parser *parser)
{
	const size_t word = strlen("seconds");

	if (strncasecmp(parser->at, "seconds", word) != 0 || isalnum((unsigned char)parser->at[word]))
		return FAIL(parser->error, ERROR_USAGE,
		            "the only word is 'seconds'. Write an event in brackets: [%.*s]",
		            (int)strcspn(parser->at, SPACE "+*/()]"), parser->at);
	parser->at += word;
	return emit(parser, (struct step){ .kind = STEP_SECONDS });
}

/* The length of the text bounds the depth of the recursion. */
static bool parse_factor(struct parser *parser)
{
	const char next = peek(parser);
	const char *const start = parser->at;

	if (next == '[')
		return parse_operand(parser);
	if (isdigit((unsigned char)next) || next == '.')
		return parse_number(parser);
	if (isalpha((unsigned char)next))
		return parse_word(parser);
	if (next != '(' && next != '-')
		return FAIL(parser->error, ERROR_USAGE, "a number, an [event], seconds or '(' must come %s",
		            next ? "here" : "at the end");
	parser->at++;
	if (next == '-')
		return parse_factor(parser) && emit(parser, (struct step){ .kind = STEP_NEGATE });
	if (!parse_sum(parser))
		return false;
	if (peek(parser) == ')')
		return parser->at++;
	if (*parser->at)
		return FAIL(parser->error, ERROR_USAGE, "one of + - * / or ')' must come here");
	parser->at = start;
	return FAIL(parser->error, ERROR_USAGE, "this '(' is not closed");
}

static bool parse_product(struct parser *parser)
{
	bool ok = parse_factor(parser);

	while (ok && (peek(parser) == '*' || *parser->at == '/')) {
		const struct step step = { .kind = *parser->at++ == '*' ? STEP_MULTIPLY : STEP_DIVIDE };

		ok = parse_factor(parser) && emit(parser, step);
	}
	return ok;
}

static bool parse_sum(struct parser *parser)
{
	bool ok = parse_product(parser);

	while (ok && (peek(parser) == '+' || *parser->at == '-')) {
		const struct step step = { .kind = *parser->at++ == '+' ? STEP_ADD : STEP_SUBTRACT };

		ok = parse_product(parser) && emit(parser, step);
	}
	return ok;
}

bool expression_parse(struct expression *expression, const char *text, size_t *fault, struct error *error)
{
	struct parser parser = { expression, expression->text, error };

	*fault = 0;
	if (strlen(text) >= EXPRESSION_SIZE)
		return FAIL(error, ERROR_USAGE, "it is longer than the limit of %d bytes", EXPRESSION_SIZE - 1);
	*expression = (struct expression){ 0 };
	text_copy(expression->text, sizeof(expression->text), text);

	const bool ok = parse_sum(&parser) &&
	                (!peek(&parser) ||
	                 FAIL(error, ERROR_USAGE, "%s",
	                      *parser.at == ')' ? "this ')' closes nothing" : "one of + - * / must come here"));
	*fault = (size_t)(parser.at - expression->text);
	return ok;
}

char *expression_operand(const struct expression *expression, size_t index)
{
	return estrndup(expression->text + expression->operands[index].start, expression->operands[index].length);
}

static double combine(enum step_kind kind, double left, double right)
{
	const double result = kind == STEP_ADD        ? left + right
	                      : kind == STEP_SUBTRACT ? left - right
	                      : kind == STEP_MULTIPLY ? left * right
	                      : right != 0            ? left / right
	                                              : NAN;

	return isfinite(result) ? result : NAN;
}

double expression_evaluate(const struct expression *expression, const double *operands, double seconds)
{
	double stack[MAX_STEPS], top = NAN;
	size_t depth = 0;

	for (const struct step *step = expression->steps; step < expression->steps + expression->step_count; step++) {
		if (step->kind == STEP_NEGATE) {
			top = -top;
		} else if (step->kind < STEP_NEGATE) {
			stack[depth++] = top;
			top = step->kind == STEP_NUMBER    ? step->number
			      : step->kind == STEP_SECONDS ? seconds
			                                   : operands[step->operand];
		} else if (depth) {
			top = combine(step->kind, stack[--depth], top);
		}
	}
	return top;
}
