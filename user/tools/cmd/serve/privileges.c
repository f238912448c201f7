// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "cmd/serve/service.h"

int privileges_drop(uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Without this, root would get everything back by running a program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) || syscall(SYS_capget, &header, sets))
		return -errno;
	/* Reduce the bounding set too, if we may. With no_new_privs that is not essential. */
	if (sets[0].effective & CAP_TO_MASK(CAP_SETPCAP))
		for (unsigned long number = 0; number < 64; number++)
			if (!(kept & UINT64_C(1) << number))
				prctl(PR_CAPBSET_DROP, number, 0UL, 0UL, 0UL);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= kept >> 32 * i;
		sets[i].effective &= kept >> 32 * i;
		sets[i].inheritable = 0; /* which empties the ambient set too */
	}
	return syscall(SYS_capset, &header, sets) ? -errno : 0;
}
