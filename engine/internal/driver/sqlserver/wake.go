package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tidemark/engine/internal/db"
)

// A serverless database that has paused itself takes about a minute to wake, and the first login starts that.
const (
	wakeInterval = 5 * time.Second
	wakeTimeout  = 90 * time.Second
	unavailable  = 40613
)

var azureHost = regexp.MustCompile(`(?i)\.database\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn|fabric\.microsoft\.com)$`)

// onceAwake signs in again and again while the database may be waking.
func (k *connector) onceAwake(ctx context.Context, signIn func() (*conn, error)) (*conn, error) {
	told := k.prompt == nil
	c, err := backoff.Retry(ctx, func() (*conn, error) {
		c, err := signIn()
		if err != nil && !k.mayBeWaking(err) {
			return nil, backoff.Permanent(err)
		}
		// This answer is also the one to a wrong name, for which nobody should wait without knowing.
		if !told && hasNumber(err, noSuchDatabase) {
			told = true
			k.prompt(fmt.Sprintf("%s cannot be opened. If it is paused it will wake, so Tidemark tries for %s.", k.Location(), wakeTimeout))
		}
		return c, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(wakeInterval)), backoff.WithMaxElapsedTime(wakeTimeout))
	if hasNumber(err, unavailable) {
		// It has had its time, so a run does not wait for it all over again.
		return nil, db.Errorf(db.Unreachable, "%v", classify(err)).WithHint("See the database's status in the Azure portal, and try again.")
	}
	return c, err
}

func (k *connector) mayBeWaking(err error) bool {
	ambiguous := hasNumber(err, noSuchDatabase) || errors.Is(err, errLoginTimeout)
	return hasNumber(err, unavailable) || ambiguous && azureHost.MatchString(k.settings.Address.Host)
}
