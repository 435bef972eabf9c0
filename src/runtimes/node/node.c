#include "src/runtimes/node/node.h"

#include "src/runtimes/node/unwind.h"
#include "src/runtimes/node/versions.h"

const struct runtime_ops node_ops = {
	.probe = node_probe, .check = node_check, .decode = unwinder_decode, .unwinder = &node_unwinder
};
