/* Prints the lines of --list-events. Each has the name of an event or metric, its kind and a description. */
#pragma once

#include "src/profile/query/choices.h"

void list_write_event(FILE *out, const struct known_event *event);
void list_write_metric(FILE *out, const struct metric_choice *metric);
