package catalog

import "time"

// Limits on one sync of one subscription. They stop a feed that never ends.
// The sizes of one page and one skill are limits of the packages feed and skills.
const (
	maxChanges      = 1_000_000
	maxPages        = 100_000
	maxMetadataSize = 512 << 20
	maxSyncSize     = 16 << 30
	maxIDSize       = 512
)

// Limits on time.
const (
	maxLockWait   = 10 * time.Minute
	maxBackoff    = 5 * time.Minute
	maxRetryAfter = time.Hour
)

const (
	maxParallelSyncs = 4
	maxWebhookSize   = 1 << 20
)
