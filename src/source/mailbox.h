/*
 * The mailbox carries everything that passes between the main thread and the collector: requests one way, and answers
 * the other. A newer query or answer replaces one that has not been taken yet.
 */
#pragma once

#include <pthread.h>

#include "src/profile/query/choices.h"
#include "src/profile/query/snapshot.h"

enum request {
	REQUEST_QUERY = 1 << 0,
	REQUEST_RESTART_WINDOW = 1 << 1,
	REQUEST_TOGGLE_SAMPLING = 1 << 2,
	REQUEST_FINISH = 1 << 3, /* end the run now, as if the target had exited */
	REQUEST_QUIT = 1 << 4,
	REQUEST_EDITS = 1 << 5, /* apply all the edits that were sent, in order, before the query */
	REQUEST_CHOICES = 1 << 6,
	REQUEST_SAVE = 1 << 7,     /* make a snapshot with an archive of the whole run */
	REQUEST_VIEWPORT = 1 << 8, /* the query has changed, but needs no answer before the next refresh */
};

struct mailbox {
	pthread_mutex_t lock;
	uint32_t requests;
	struct query query;
	edit_vector edits;
	struct snapshot *snapshot, *to_save, *changes;
	struct choices *choices;
	char *refusal;
	int request_fd, snapshot_fd; /* wakeups for the collector and for the main thread */
};

/* Call mailbox_deinit whether or not this succeeds. */
MUST_CHECK bool mailbox_init(struct mailbox *mailbox, struct error *error);
void mailbox_deinit(struct mailbox *mailbox);

/* The main thread sends a mask of enum request. `query` is read only with REQUEST_QUERY or REQUEST_VIEWPORT. */
void mailbox_request(struct mailbox *mailbox, uint32_t requests, const struct query *query);

/* The main thread takes ownership of the latest snapshot, or gets NULL if there is no new one. */
struct snapshot *mailbox_take_snapshot(struct mailbox *mailbox);

/* The collector takes the pending requests. `query` is set only with REQUEST_QUERY or REQUEST_VIEWPORT. */
uint32_t mailbox_take_requests(struct mailbox *mailbox, struct query *query);

/* The collector answers a query. The mailbox takes ownership of the snapshot. */
void mailbox_publish(struct mailbox *mailbox, struct snapshot *snapshot);

/* The main thread queues an edit, and then sends REQUEST_EDITS. */
void mailbox_send_edit(struct mailbox *mailbox, const struct edit *edit);

/* The collector takes the oldest edit. Returns false if none is left. */
bool mailbox_take_edit(struct mailbox *mailbox, struct edit *edit);

/*
 * The collector says why an edit failed, or answers REQUEST_CHOICES and gives up ownership of `choices`. Both functions
 * signal `snapshot_fd`.
 */
void mailbox_refuse(struct mailbox *mailbox, const char *reason);
void mailbox_offer(struct mailbox *mailbox, struct choices *choices);

/* The main thread calls these after mailbox_take_snapshot, and owns the results. NULL means nothing new. */
char *mailbox_take_refusal(struct mailbox *mailbox);
struct choices *mailbox_take_choices(struct mailbox *mailbox);
struct snapshot *mailbox_take_to_save(struct mailbox *mailbox);
struct snapshot *mailbox_take_changes(struct mailbox *mailbox);

/* With --fail-if, the collector hands over the changes in a window just before it publishes that window's snapshot. */
void mailbox_publish_changes(struct mailbox *mailbox, struct snapshot *changes);

/* The collector answers REQUEST_SAVE. The mailbox takes ownership of the snapshot, and signals `snapshot_fd`. */
void mailbox_publish_to_save(struct mailbox *mailbox, struct snapshot *snapshot);
