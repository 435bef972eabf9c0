/*
 * Parses and evaluates the formula of a metric, which consists of + - * / ( ), numbers, `seconds`, and events in
 * brackets. A struct expression is a plain value.
 */
#pragma once

#include "src/base/error.h"

enum {
	EXPRESSION_SIZE = 512,
	MAX_STEPS = 128, /* numbers, events and operators */
	MAX_OPERANDS = 16
};

enum step_kind {
	STEP_NUMBER,
	STEP_OPERAND,
	STEP_SECONDS,
	STEP_NEGATE,
	STEP_ADD,
	STEP_SUBTRACT,
	STEP_MULTIPLY,
	STEP_DIVIDE
};

struct step {
	enum step_kind kind;
	uint32_t operand;
	double number;
};

struct expression {
	char text[EXPRESSION_SIZE];
	struct step steps[MAX_STEPS]; /* in postfix order */
	size_t step_count;
	struct {
		uint16_t start, length; /* the event's name, as a range of `text` */
	} operands[MAX_OPERANDS];       /* each distinct event once, in order of appearance */
	size_t operand_count;
};

/* On failure, `fault` is the offset of the error in the text. */
MUST_CHECK bool expression_parse(struct expression *expression, const char *text, size_t *fault, struct error *error);

/* Returns the event name of an operand, for the caller to free. */
char *expression_operand(const struct expression *expression, size_t index);

/* Returns NAN on a division by zero or an overflow. `operands` has a value for each of the expression's. */
double expression_evaluate(const struct expression *expression, const double *operands, double seconds);
