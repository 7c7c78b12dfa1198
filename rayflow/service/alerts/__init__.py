"""SLAs, alerts and Oozie's notifications: what is to be told, and its delivery."""
