/* The formula of a metric: + - * / ( ), numbers, `seconds`, and events in brackets. It is a plain value. */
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
		uint16_t start, length; /* in the text */
	} operands[MAX_OPERANDS];       /* each distinct name once, as they first appear */
	size_t operand_count;
};

/* After a failure, `fault` is where in the text it is. */
MUST_CHECK bool expression_parse(struct expression *expression, const char *text, size_t *fault, struct error *error);

/* What stands in an operand's brackets, to free. */
char *expression_operand(const struct expression *expression, size_t index);

/* NAN where it divides by zero or overflows. */
double expression_evaluate(const struct expression *expression, const double *operands, double seconds);
