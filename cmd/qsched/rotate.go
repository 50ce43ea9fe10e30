package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qsched/service/workflow"
)

func rotateKeysCommand() *cobra.Command {
	var keep time.Duration
	command := upkeepCommand(&cobra.Command{
		Use: "rotate-keys", Short: "Change the secret key and the JWT secret, and encrypt what is stored anew", Args: cobra.NoArgs,
		Long: `Change the secret key and the JWT secret, and encrypt what is stored anew. It is safe to repeat.

Embedded: stop the node, run this, and start the node. The keys that qsched generated are replaced.

A cluster, or keys that you give:
  1. Restart each node with the new keys, and the old as QSCHED_PREVIOUS_SECRET_KEY and QSCHED_PREVIOUS_JWT_SECRET.
  2. Run this once, with the same settings.
  3. Remove the previous keys when the links and tokens that they signed may stop working.`,
	}, func(command *cobra.Command, s *settings, _ []string) error {
		n := &node{settings: s}
		defer n.close()
		if err := n.open(command.Context(), n.checkUpkeep, n.lockDataFolder, n.openKeys, n.openStore, n.agreeOnKeys); err != nil {
			return err
		}
		return n.rotateKeys(command.Context(), command.OutOrStdout(), keep)
	})
	define(command.Flags(), &keep, "keep-previous", "168h", "duration", duration(0), "how long links and tokens that the generated keys signed go on working; 0 after a leak")
	return command
}

func (n *node) rotateKeys(ctx context.Context, out io.Writer, keep time.Duration) error {
	// An earlier rotation may have been cut short, and its previous key is about to be overwritten.
	if err := n.moveToOwnKeys(ctx); err != nil {
		return err
	}
	until := time.Now().Add(keep)
	replaced, err := n.replaceGeneratedKeys(until)
	if err != nil {
		return err
	}
	if len(replaced) > 0 {
		if n.secretKey == "" {
			n.previousSecretKey = "" // the one that has just been replaced is previous now
			if err := n.open(ctx, n.openKeys, n.followKey, n.moveToOwnKeys); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "Replaced %s. What the old keys signed works until %s.\n", strings.Join(replaced, " and "), until.UTC().Format(time.RFC3339))
		if keep == 0 {
			if err := os.Remove(n.inData(previousKeysFile)); err != nil {
				return err
			}
		}
	}
	return n.reseal(ctx, out)
}

// moveToOwnKeys makes the database name the present keys, in place of the previous ones.
func (n *node) moveToOwnKeys(ctx context.Context) error {
	if err := n.saveStanding(ctx, n.box.Succession()); err != nil || !n.isCluster() {
		return err
	}
	if err := n.store.SaveSetting(ctx, signInSetting, n.signIn(n.jwtSecret)); err != nil {
		return err
	}
	return awaitNodes(ctx)
}

// awaitNodes gives a cluster's nodes time to see a stored setting. One that is late loses nothing, as every node can read what any seals.
func awaitNodes(ctx context.Context) error {
	select {
	case <-time.After(followEvery + time.Second):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *node) reseal(ctx context.Context, out io.Writer) error {
	tally, err := n.store.Reseal(ctx, n.box, workflow.Secrets)
	if err != nil {
		return err
	}
	if n.isCluster() && tally.Changed > 0 {
		// Until they read definitions anew, nodes copy old sealed text from them into edits and notices.
		if err := n.store.SaveSetting(ctx, resealedSetting, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
		if err := awaitNodes(ctx); err != nil {
			return err
		}
		copies, err := n.store.Reseal(ctx, n.box, workflow.Secrets)
		if err != nil {
			return err
		}
		tally.Changed += copies.Changed
	}
	fmt.Fprintf(out, "Records encrypted anew: %d.\n", tally.Changed)
	if tally.Unreadable > 0 {
		fmt.Fprintf(out, "Records left as they were, since they are damaged or their key was lost earlier: %d.\n", tally.Unreadable)
	}
	return nil
}
