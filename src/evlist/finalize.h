/* Completes an evlist after a change: adds and removes auxiliary events, binds the metrics, and arranges the groups. */
#pragma once

#include "src/evlist/evlist.h"

/* Call after the last change to the events or metrics. */
MUST_CHECK bool evlist_finalize(struct evlist *evlist, struct error *error);
