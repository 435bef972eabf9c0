/*
 * Parses and evaluates the formula of a metric, which consists of + - * / ( ), numbers, min and max, `seconds`, events
 * in brackets, and the names of other metrics. A struct expression is a plain value.
 */
#pragma once

#include "src/base/error.h"

enum {
	EXPRESSION_SIZE = 1024,
	MAX_STEPS = 128, /* numbers, events and operators, including those of the metrics that a formula names */
	MAX_OPERANDS = 16,
	MAX_ERROR_SOURCES = 2 * MAX_OPERANDS
};

enum step_kind {
	STEP_NUMBER,
	STEP_OPERAND,
	STEP_SECONDS,
	STEP_NEGATE,
	STEP_ADD,
	STEP_SUBTRACT,
	STEP_MULTIPLY,
	STEP_DIVIDE,
	STEP_MIN,
	STEP_MAX
};

struct step {
	enum step_kind kind;
	uint32_t operand;
	double number;
};

struct expression {
	struct step steps[MAX_STEPS]; /* in postfix order */
	size_t step_count;
	uint16_t operands[MAX_OPERANDS]; /* each distinct event once, in order of appearance, as an offset in `names` */
	size_t operand_count;
	char names[EXPRESSION_SIZE];
	bool is_undefined; /* it names a metric that has no formula on this CPU */
};

/* Looks up the metrics that a formula names. */
struct formula_scope {
	/* Returns the metric's formula, "" if it has none on this CPU, or NULL if there is no such metric. */
	const char *(*find)(const void *context, const char *name);
	const void *context;
};

/* `scope` may be NULL. On failure, `fault` is the offset of the error in the text. */
MUST_CHECK bool expression_parse(struct expression *expression, const char *text, const struct formula_scope *scope,
                                 size_t *fault, struct error *error);

/* Returns the event name of an operand. */
static inline const char *expression_operand(const struct expression *expression, size_t index)
{
	return expression->names + expression->operands[index];
}

/* A value, and by how much one standard deviation of each of some independent sources of error moves it. */
struct measurement {
	double value;
	double deviations[MAX_ERROR_SOURCES];
};

double measurement_variance(const struct measurement *measurement);

/* The value is NAN after a division by zero or an overflow. `operands` has one for each of the expression's. */
struct measurement expression_evaluate(const struct expression *expression, const struct measurement *operands,
                                       double seconds);
