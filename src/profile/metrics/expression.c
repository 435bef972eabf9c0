#include "src/profile/metrics/expression.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "src/base/text.h"

#define SPACE " \t\r\n"

enum {
	MAX_NESTING = 16 /* of metrics in each other's formulas */
};

struct parser {
	struct expression *expression;
	const struct formula_scope *scope;
	const char *at; /* in the text; after a failure, at the fault */
	size_t nesting;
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

static bool emit_operand(struct parser *parser, const char *name)
{
	struct expression *const expression = parser->expression;
	size_t index = 0, used = 0;

	for (; index < expression->operand_count && strcmp(expression_operand(expression, index), name) != 0; index++)
		used += strlen(expression_operand(expression, index)) + 1;
	if (index == MAX_OPERANDS)
		return FAIL(parser->error, ERROR_USAGE, "it has more than the limit of %d events", MAX_OPERANDS);
	if (index == expression->operand_count) {
		if (used + strlen(name) >= EXPRESSION_SIZE)
			return FAIL(parser->error, ERROR_USAGE,
			            "its events' names are longer than the limit of %d bytes", EXPRESSION_SIZE - 1);
		memcpy(expression->names + used, name, strlen(name) + 1);
		expression->operands[expression->operand_count++] = (uint16_t)used;
	}
	return emit(parser, (struct step){ .kind = STEP_OPERAND, .operand = (uint32_t)index });
}

static bool parse_operand(struct parser *parser)
{
	const size_t length = strcspn(parser->at + 1, "[]");
	AUTO_FREE char *copy = estrndup(parser->at + 1, length);
	const char *const name = text_trim(copy);

	if (parser->at[length + 1] != ']' || !*name)
		return FAIL(parser->error, ERROR_USAGE, "%s",
		            *name ? "this '[' is not closed" : "an event's name must stand in the brackets");
	if (!emit_operand(parser, name))
		return false;
	parser->at += length + 2;
	return true;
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

static bool parse_whole(struct parser *parser)
{
	return parse_sum(parser) && (!peek(parser) || FAIL(parser->error, ERROR_USAGE, "%s",
	                                                   *parser->at == ')' ? "this ')' closes nothing"
	                                                                      : "one of + - * / must come here"));
}

static bool expect(struct parser *parser, char wanted, const char *function)
{
	if (peek(parser) == wanted)
		return parser->at++;
	return FAIL(parser->error, ERROR_USAGE, "'%c' must come here, as in %s(A, B)", wanted, function);
}

/* The steps of another metric's formula take the place of its name. */
static bool parse_metric(struct parser *parser, const char *name)
{
	const char *const formula = parser->scope ? parser->scope->find(parser->scope->context, name) : NULL;
	struct parser inner = { parser->expression, parser->scope, formula, parser->nesting + 1, parser->error };

	if (!formula)
		return FAIL(parser->error, ERROR_USAGE,
		            "there is no metric '%.100s'. Write an event in brackets, as [%.100s]%s", name, name,
		            strchr(name, '-') ? ", and a minus between spaces" : "");
	if (inner.nesting > MAX_NESTING)
		return FAIL(parser->error, ERROR_USAGE,
		            "it refers to itself, or to more than the limit of %d metrics in a chain", MAX_NESTING);
	parser->expression->is_undefined |= !*formula;
	return *formula ? parse_whole(&inner) : emit(parser, (struct step){ .kind = STEP_NUMBER, .number = NAN });
}

/* A hyphen belongs to a name if a letter follows it, but not to "seconds". */
static size_t word_length(const char *word)
{
	size_t length = 1;

	while (isalnum((unsigned char)word[length]) || word[length] == '_' || word[length] == '.' ||
	       (word[length] == '-' && isalpha((unsigned char)word[length + 1]) &&
	        strncasecmp(word, "seconds-", strlen("seconds-")) != 0))
		length++;
	return length;
}

static bool parse_word(struct parser *parser)
{
	AUTO_FREE char *word = estrndup(parser->at, word_length(parser->at));
	const bool is_min = strcasecmp(word, "min") == 0;

	if (is_min || strcasecmp(word, "max") == 0) {
		parser->at += strlen(word);
		return expect(parser, '(', word) && parse_sum(parser) && expect(parser, ',', word) &&
		       parse_sum(parser) && expect(parser, ')', word) &&
		       emit(parser, (struct step){ .kind = is_min ? STEP_MIN : STEP_MAX });
	}
	if (!(strcasecmp(word, "seconds") == 0 ? emit(parser, (struct step){ .kind = STEP_SECONDS })
	                                       : parse_metric(parser, word)))
		return false;
	parser->at += strlen(word);
	return true;
}

/* The length of the text, with MAX_NESTING, bounds the depth of the recursion. */
static bool parse_factor(struct parser *parser)
{
	const char next = peek(parser);
	const char *const start = parser->at;

	if (next == '[')
		return parse_operand(parser);
	if (isdigit((unsigned char)next) || next == '.')
		return parse_number(parser);
	if (isalpha((unsigned char)next) || next == '#')
		return parse_word(parser);
	if (next != '(' && next != '-')
		return FAIL(parser->error, ERROR_USAGE, "a number, an [event], a metric, seconds or '(' must come %s",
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

bool expression_parse(struct expression *expression, const char *text, const struct formula_scope *scope, size_t *fault,
                      struct error *error)
{
	struct parser parser = { expression, scope, text, 0, error };

	*fault = 0;
	*expression = (struct expression){ 0 };
	if (strlen(text) >= EXPRESSION_SIZE)
		return FAIL(error, ERROR_USAGE, "it is longer than the limit of %d bytes", EXPRESSION_SIZE - 1);

	const bool ok = parse_whole(&parser);
	*fault = (size_t)(parser.at - text);
	return ok;
}

double measurement_variance(const struct measurement *measurement)
{
	double variance = 0;

	for (size_t i = 0; i < MAX_ERROR_SOURCES; i++)
		variance += measurement->deviations[i] * measurement->deviations[i];
	return variance;
}

/* Sets `left` to a value that changes by these factors with `left` and with `right`. */
static void derive(struct measurement *left, const struct measurement *right, double value, double by_left,
                   double by_right)
{
	left->value = isfinite(value) ? value : NAN;
	for (size_t i = 0; i < MAX_ERROR_SOURCES; i++)
		left->deviations[i] = by_left * left->deviations[i] + by_right * right->deviations[i];
}

/* Where either may be the true minimum or maximum, the result has the larger error. So max(0, x) is no exact 0. */
static void choose(struct measurement *left, const struct measurement *right, bool takes_left)
{
	const double left_variance = measurement_variance(left), right_variance = measurement_variance(right);
	const double distance = left->value - right->value, near = 3;
	const bool has_error_of_left = distance * distance < near * near * (left_variance + right_variance)
	                                       ? left_variance > right_variance
	                                       : takes_left;

	derive(left, right,
	       isnan(distance) ? distance
	       : takes_left    ? left->value
	                       : right->value,
	       has_error_of_left, !has_error_of_left);
}

static void combine(enum step_kind kind, struct measurement *left, const struct measurement *right)
{
	const double a = left->value, b = right->value;

	if (kind == STEP_ADD)
		derive(left, right, a + b, 1, 1);
	else if (kind == STEP_SUBTRACT)
		derive(left, right, a - b, 1, -1);
	else if (kind == STEP_MULTIPLY)
		derive(left, right, a * b, b, a);
	else if (kind == STEP_DIVIDE && b != 0)
		derive(left, right, a / b, 1 / b, -a / b / b);
	else if (kind == STEP_DIVIDE)
		left->value = NAN;
	else
		choose(left, right, (a < b) == (kind == STEP_MIN));
}

struct measurement expression_evaluate(const struct expression *expression, const struct measurement *operands,
                                       double seconds)
{
	struct measurement stack[MAX_STEPS];
	size_t depth = 0;

	for (const struct step *step = expression->steps; step < expression->steps + expression->step_count; step++) {
		if (step->kind == STEP_OPERAND)
			stack[depth++] = operands[step->operand];
		else if (step->kind < STEP_NEGATE)
			stack[depth++] =
				(struct measurement){ .value = step->kind == STEP_NUMBER ? step->number : seconds };
		else if (step->kind == STEP_NEGATE && depth)
			derive(&stack[depth - 1], &stack[depth - 1], -stack[depth - 1].value, -1, 0);
		else if (depth > 1 && depth--)
			combine(step->kind, &stack[depth - 1], &stack[depth]);
	}
	return depth ? stack[depth - 1] : (struct measurement){ .value = NAN };
}
