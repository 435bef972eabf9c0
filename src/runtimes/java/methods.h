/*
 * Names the methods of one JVM, and caches them by address. An address is used again once its class has been unloaded,
 * so a cached method is compared with the process's memory in each batch.
 */
#pragma once

#include "src/base/map.h"
#include "src/runtimes/java/layout.h"
#include "src/runtimes/java/streams.h"

struct java_method {
	struct runtime_function function;
	uint64_t bytecodes; /* their address */
	uint32_t code_size; /* 0 for a native method */
	java_line_vector lines;
};

struct java_methods {
	struct map by_address;
	VECTOR(struct java_method *) all; /* includes those whose address another method has taken */
	size_t bytes;
};

/* The moments between which a cached thing may have been replaced. */
struct java_times {
	uint64_t sample_ns, batch_ns;
};

void java_methods_init(struct java_methods *methods);

/* Frees all the methods that have been returned. */
void java_methods_deinit(struct java_methods *methods);

/* Returns the method that was at this address at the time of the sample, or NULL if that is not known. */
const struct java_method *java_methods_find(struct java_methods *methods, struct java_reader reader, uint64_t address,
                                            struct java_times times);

/* Turns the JVM's name of a class, such as com/shop/Cart, into the language's. */
void java_name_class(char *name);
