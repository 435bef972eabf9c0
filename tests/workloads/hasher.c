/* hasher: has the kernel hash 8 MB with SHA-512, which is a module in the guest. */
#include "spin.h"

#include <linux/if_alg.h>
#include <sys/socket.h>

int main(void)
{
	const struct sockaddr_alg address = { .salg_family = AF_ALG,
		                              .salg_type = "hash",
		                              .salg_name = "sha512-generic" };
	static char block[65536];
	const int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	if (algorithm < 0 || bind(algorithm, (const struct sockaddr *)&address, sizeof(address)))
		return 1;

	const int hash = accept(algorithm, NULL, NULL);
	for (int turn = 0; turn < 128; turn++)
		if (write(hash, block, sizeof(block)) < 0)
			return 1;
	return 0;
}
