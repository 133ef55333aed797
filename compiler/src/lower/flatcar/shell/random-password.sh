# shellcheck shell=sh
# As in cloud-init, the password is shown on the console, and goes into no log.
random_password() {
  password=$(tr -dc A-Za-z0-9 </dev/urandom | head -c 20)
  echo "$1:$password" | chpasswd && echo "The password of $1 is $password" >/dev/console
}
