/* All that passes between the main thread and the collector: requests one way, answers the other. The latest wins. */
#pragma once

#include <pthread.h>

#include "src/profile/query/choices.h"
#include "src/profile/query/snapshot.h"

enum request {
	REQUEST_QUERY = 1 << 0,
	REQUEST_RESTART_WINDOW = 1 << 1,
	REQUEST_TOGGLE_SAMPLING = 1 << 2,
	REQUEST_FINISH = 1 << 3, /* end the run now, as if the target had */
	REQUEST_QUIT = 1 << 4,
	REQUEST_EDITS = 1 << 5, /* make those that were sent: all, in order, and before the query */
	REQUEST_CHOICES = 1 << 6,
	REQUEST_SAVE = 1 << 7,     /* hand over a snapshot with an archive of the whole run */
	REQUEST_VIEWPORT = 1 << 8, /* the query has changed, but needs no answer before the next refresh */
};

struct mailbox {
	pthread_mutex_t lock;
	uint32_t requests;
	struct query query;
	edit_vector edits;
	struct snapshot *snapshot, *to_save;
	struct choices *choices;
	char *refusal;
	int request_fd, snapshot_fd; /* wakeups */
};

/* It needs mailbox_deinit whether or not it succeeds. */
MUST_CHECK bool mailbox_init(struct mailbox *mailbox, struct error *error);
void mailbox_deinit(struct mailbox *mailbox);

/* Main thread. `query` is read only with REQUEST_QUERY or REQUEST_VIEWPORT. */
void mailbox_request(struct mailbox *mailbox, uint32_t requests, const struct query *query);

/* Main thread. The caller owns the snapshot; NULL if there is no new one. */
struct snapshot *mailbox_take_snapshot(struct mailbox *mailbox);

/* Collector. Sets `query` only with REQUEST_QUERY or REQUEST_VIEWPORT. */
uint32_t mailbox_take_requests(struct mailbox *mailbox, struct query *query);

/* Collector. Takes over the snapshot. */
void mailbox_publish(struct mailbox *mailbox, struct snapshot *snapshot);

/* Main thread, before REQUEST_EDITS. */
void mailbox_send_edit(struct mailbox *mailbox, const struct edit *edit);

/* Collector. False if there is none left. */
bool mailbox_take_edit(struct mailbox *mailbox, struct edit *edit);

/* Collector. Says why an edit was not made; takes over the choices. Both wake the main thread as a snapshot does. */
void mailbox_refuse(struct mailbox *mailbox, const char *reason);
void mailbox_offer(struct mailbox *mailbox, struct choices *choices);

/* Main thread, after mailbox_take_snapshot. The caller owns them; NULL if there is nothing new. */
char *mailbox_take_refusal(struct mailbox *mailbox);
struct choices *mailbox_take_choices(struct mailbox *mailbox);
struct snapshot *mailbox_take_to_save(struct mailbox *mailbox);

/* Collector. The answer to REQUEST_SAVE, which it takes over. It wakes the main thread too. */
void mailbox_hand_over(struct mailbox *mailbox, struct snapshot *snapshot);
