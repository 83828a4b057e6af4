"""The grower of every algorithm: its compiled loop, and the policy by which algorithms configure it."""
