/*
 * The simulated machine, which the file SIMULATED_MACHINE describes with one rule in each line:
 *
 *     NAME TYPE CODE KIND VALUE
 *
 * tests/live/support/simulated_pmu.py has the names. A field of -1 matches any value, and the last match counts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	ANY = -1,
	MAX_RULES = 1024
};

static struct rule {
	char name[24];
	long long type, code, kind;
	double value;
} rules[MAX_RULES];
static size_t rule_count;

static void machine_load(void)
{
	const char *const path = getenv("SIMULATED_MACHINE");
	FILE *const file = path ? fopen(path, "re") : NULL;
	char line[256];

	while (file && rule_count < MAX_RULES && fgets(line, sizeof(line), file)) {
		struct rule *const rule = &rules[rule_count++];
		char *rest = strchr(line, ' ');

		snprintf(rule->name, sizeof(rule->name), "%.*s", (int)(rest - line), line);
		rule->type = strtoll(rest, &rest, 0);
		rule->code = strtoll(rest, &rest, 0);
		rule->kind = strtoll(rest, &rest, 0);
		rule->value = strtod(rest, NULL);
	}
	if (file)
		fclose(file);
}

/* Returns 0 if no rule matches. */
static double machine_value(const char *name, long long type, long long code, long long kind)
{
	for (const struct rule *rule = rules + rule_count; rule-- > rules;)
		if ((rule->type == ANY || rule->type == type) && (rule->code == ANY || rule->code == code) &&
		    (rule->kind == ANY || rule->kind == kind) && strcmp(rule->name, name) == 0)
			return rule->value;
	return 0;
}

static bool machine_has(const char *name, long long type)
{
	return machine_value(name, type, ANY, ANY) > 0;
}

static uint32_t machine_core_type(int cpu)
{
	return (uint32_t)machine_value("core", ANY, ANY, cpu);
}
