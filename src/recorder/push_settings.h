/* Where --push sends to, and with what credentials. No message repeats a credential. */
#pragma once

#include "src/cli/options.h"

/* The members are NULL where they are not set. */
struct push_settings {
	char *url; /* ends in /ingest */
	char *user, *password, *token, *tenant, *ca_file;
	bool is_loopback;
};

/*
 * Reads the file of --push-auth and the environment, and removes those variables, so that no child has them. Call
 * push_settings_deinit whether or not this succeeds.
 */
MUST_CHECK bool push_settings_init(struct push_settings *settings, const struct record_options *options,
                                   struct error *error);
void push_settings_deinit(struct push_settings *settings);
