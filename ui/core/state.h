/*
 * The UI's side of the exchange with the collector: the current query, the latest snapshot, the commands that are yet
 * to be sent, and the message for the user. All of the UI reads the struct, and changes it through these functions.
 */
#pragma once

#include "src/profile/query/choices.h"
#include "src/report/layout/annotation_text.h"
#include "ui/core/ui_types.h"

struct ui_state {
	struct ui_config config;
	struct query query;
	struct snapshot *snapshot; /* NULL until the first has arrived */
	struct choices *choices;   /* NULL until a picker has asked for them */
	char_vector output;        /* the end of what the started command has written */

	bool has_failed;    /* the started command has exited with an error */
	bool shows_failure; /* the footer has the end of its output, until the next key */

	uint32_t commands; /* a mask of enum ui_command, for ui_read_keys to return */
	struct edit edit;  /* for UI_EDIT */

	char message[KIB];      /* replaces the notices until the next key */
	char confirmation[256]; /* becomes the message when the edit has succeeded */

	enum annotation_mode annotation_mode; /* lasts from one annotation to the next */
	uint32_t event_before_timed; /* the id, plus one, of the sort event that off-cpu or syscalls has replaced; else
	                                0 */
};

void state_init(struct ui_state *state, const struct ui_config *config);
void state_deinit(struct ui_state *state);

/* Returns whether the snapshot answers the current query. */
static inline bool state_is_current(const struct ui_state *state)
{
	return state->snapshot && state->snapshot->query.serial == state->query.serial;
}

/* Whether the sort event has stacks, or they can still be turned on. There must be a snapshot. */
static inline bool state_can_show_calls(const struct ui_state *state)
{
	return state->snapshot->has_stacks || (!state->config.is_of_file && state->snapshot->state != RUN_ENDED);
}

/* Asks for a new snapshot, and returns the query for the caller to change. The snapshot stops being current. */
struct query *state_requery(struct ui_state *state);

void state_add_commands(struct ui_state *state, uint32_t commands);
uint32_t state_take_commands(struct ui_state *state);
void state_set_viewport(struct ui_state *state, const struct viewport *viewport);
void state_set_annotation_mode(struct ui_state *state, enum annotation_mode mode);
void state_set_message(struct ui_state *state, const char *format, ...) PRINTF(2, 3);

/* Asks the collector to change what is measured. The confirmation is shown once it has done so. */
void state_edit(struct ui_state *state, enum edit_kind kind, const char *text, const char *confirmation);
void state_fail_edit(struct ui_state *state, const char *reason);

/* Like state_edit, and restarts the time window, so that all of the window has the new data. */
void state_measure(struct ui_state *state, enum edit_kind kind, const char *text, const char *confirmation);

/* Turns on call stacks for the sort event, if the query is for calls and the event has none. */
void state_enable_stacks(struct ui_state *state);

/* Makes this the sort event. The next step forward of state_cycle_event returns to the present one. */
void state_sort_by_computed(struct ui_state *state, enum computed_event computed, struct order order);

/* Makes the next (1) or the previous (-1) sampled event the sort event. */
void state_cycle_event(struct ui_state *state, int32_t step);

/* Returns false, with a message, while the function's DSO is loading: a view of it would stay empty for good. */
bool state_check_loaded(struct ui_state *state, struct function_id function);

/* These two take ownership. The snapshot must answer the current query. */
void state_set_snapshot(struct ui_state *state, struct snapshot *snapshot);
void state_set_choices(struct ui_state *state, struct choices *choices);

/* Widens the window to the whole run once the started command has ended, unless the user has chosen a window. */
void state_widen_after_exit(struct ui_state *state);

void state_add_output(struct ui_state *state, const char *bytes, size_t size);

/* Returns up to `count` of the output's last lines that are not blank, unescaped. The caller deinitializes them. */
string_vector state_last_output(const struct ui_state *state, size_t count);

void state_set_failed(struct ui_state *state);

/* Removes what is shown only until the next key. */
void state_clear_messages(struct ui_state *state);
