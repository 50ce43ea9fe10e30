package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"qsched/service/schedule"
	"qsched/service/secret"
)

// These stored settings say what every node, and every start of one, must have the same.
const (
	secretKeySetting = "secret_key"
	legacySetting    = "earlier_keys"
	signInSetting    = "sign_in"
	resultsSetting   = "results_store"
	// resealedSetting changes whenever stored secrets have been encrypted anew.
	resealedSetting = "resealed_at"
)

// followEvery is how often the nodes of a cluster look whether its key has been changed.
const followEvery = 2 * time.Second

// checkAgreements comes last, so that a start that fails on another setting fixes none of these.
func (n *node) checkAgreements(ctx context.Context) error {
	identity, err := n.results.Identity(ctx)
	if err != nil {
		return blame("QSCHED_RESULTS_URL", err)
	}
	same, err := n.agree(ctx, resultsSetting, identity)
	if err == nil && !same {
		err = differs("QSCHED_RESULTS_URL", "copy the old store's files to the new one", "results over 16 KB")
	}
	return errors.Join(n.agreeOnKeys(ctx), err)
}

func differs(variable, mend, loss string) error {
	return fmt.Errorf("%s differs from what this database has. Correct it; or, to change it, %s; or start once with --adopt-settings, and lose %s", variable, mend, loss)
}

// agree reports whether the database has one of the fingerprints. It is given the first if it has none, or if that is to be adopted.
func (n *node) agree(ctx context.Context, setting string, fingerprints ...string) (bool, error) {
	agreed, err := n.store.AgreeSetting(ctx, setting, fingerprints[0])
	same := slices.Contains(fingerprints, agreed)
	if err == nil && !same && n.adoptSettings {
		return true, n.store.SaveSetting(ctx, setting, fingerprints[0])
	}
	return same, err
}

func (n *node) agreeOnKeys(ctx context.Context) error {
	if err := n.agreeOnSecretKey(ctx); err != nil || !n.isCluster() {
		return err
	}
	fingerprints := []string{n.signIn(n.jwtSecret)}
	if n.previousJWTSecret != "" {
		fingerprints = append(fingerprints, n.signIn(n.previousJWTSecret))
	}
	same, err := n.agree(ctx, signInSetting, fingerprints...)
	if err == nil && !same {
		err = differs("QSCHED_JWT_SECRET, or a JWKS setting,", "give the old secret as QSCHED_PREVIOUS_JWT_SECRET until `qsched rotate-keys` has run", "the tokens made so far")
	}
	return err
}

func (n *node) signIn(jwtSecret string) string {
	return n.box.Digest("sign-in", jwtSecret, n.auth.JWKSURL, n.auth.Issuer, n.auth.Audience)
}

func (n *node) agreeOnSecretKey(ctx context.Context) error {
	own := n.box.Founding()
	if _, err := n.store.AgreeSetting(ctx, secretKeySetting, own.Fingerprint); err != nil {
		return err
	}
	switch err := n.followKey(ctx); {
	case !errors.Is(err, secret.ErrUnknownKey):
		return err
	case n.adoptSettings:
		return n.saveStanding(ctx, own)
	default:
		return differs("QSCHED_SECRET_KEY", "give the old key as QSCHED_PREVIOUS_SECRET_KEY until `qsched rotate-keys` has run", "the stored credentials and webhooks")
	}
}

// followKey has the node use the key that the database names.
func (n *node) followKey(ctx context.Context) error {
	stored, err := n.store.Settings(ctx)
	if err != nil {
		return err
	}
	if stored[resealedSetting] != n.resealedAt {
		n.resealedAt = stored[resealedSetting]
		n.store.ForgetDefinitions()
	}
	return n.box.Follow(secret.Standing{Fingerprint: stored[secretKeySetting], Legacy: stored[legacySetting]})
}

func (n *node) saveStanding(ctx context.Context, standing secret.Standing) error {
	err := n.store.Atomically(ctx, func(tx schedule.Store) error {
		return errors.Join(tx.SaveSetting(ctx, secretKeySetting, standing.Fingerprint), tx.SaveSetting(ctx, legacySetting, standing.Legacy))
	})
	if err != nil {
		return err
	}
	return n.box.Follow(standing)
}

// keepFollowingKey returns when ctx ends, or with an error if the cluster has moved to a key that the node lacks: it would fail its runs.
func (n *node) keepFollowingKey(ctx context.Context) error {
	for ticks := time.Tick(followEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if errors.Is(n.followKey(ctx), secret.ErrUnknownKey) {
				return errors.New("the cluster has moved to a QSCHED_SECRET_KEY that this node does not have; start it with the new one")
			}
		}
	}
}
