/* All that passes between the main thread and the collector: requests one way, snapshots the other. The latest wins. */
#pragma once

#include <pthread.h>

#include "src/profile/snapshot.h"

enum request {
	REQUEST_QUERY = 1 << 0,
	REQUEST_RESTART_WINDOW = 1 << 1,
	REQUEST_TOGGLE_SAMPLING = 1 << 2,
	REQUEST_FINISH = 1 << 3, /* end the run now, as if the target had */
	REQUEST_QUIT = 1 << 4,
};

struct mailbox {
	pthread_mutex_t lock;
	uint32_t requests;
	struct query query;
	struct snapshot *snapshot;
	int request_fd, snapshot_fd; /* wakeups */
};

/* It needs mailbox_deinit whether or not it succeeds. */
MUST_CHECK bool mailbox_init(struct mailbox *mailbox, struct error *error);
void mailbox_deinit(struct mailbox *mailbox);

/* Main thread. `query` is read only with REQUEST_QUERY. */
void mailbox_request(struct mailbox *mailbox, uint32_t requests, const struct query *query);

/* Main thread. The caller owns the snapshot; NULL if there is no new one. */
struct snapshot *mailbox_take_snapshot(struct mailbox *mailbox);

/* Collector. Sets `query` only with REQUEST_QUERY. */
uint32_t mailbox_take_requests(struct mailbox *mailbox, struct query *query);

/* Collector. Takes over the snapshot. */
void mailbox_publish(struct mailbox *mailbox, struct snapshot *snapshot);
